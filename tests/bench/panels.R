# Times fixest for panels.c. It reads 1 + 7 columns of doubles from the file that it is given: y,
# five numbers and two ids. The next argument is "iid", or "cluster" for errors clustered by the
# first id. It prints the least seconds, and the first coefficient.
suppressMessages(library(fixest))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- file.size(arguments[1]) / 64
cells <- readBin(arguments[1], "double", 8 * rows)
data <- data.frame(cells[1:rows], matrix(cells[-(1:rows)], rows, 7, byrow = TRUE))
names(data) <- c("y", paste0("x", 1:5), "a", "b")
data$a <- as.integer(data$a)
data$b <- as.integer(data$b)
setFixest_nthreads(0) # all the cores

least <- Inf
spent <- 0
while (spent < 1.5) {
  seconds <- system.time({
    fit <- feols(y ~ x1 + x2 + x3 + x4 + x5 | a + b, data, vcov = arguments[2], fixef.rm = "none")
    errors <- se(fit)
  })[["elapsed"]]
  least <- min(least, seconds)
  spent <- spent + seconds
}
cat(sprintf("%.4f %.17g\n", least, coef(fit)[[1]]))
