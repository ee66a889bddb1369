# Times fixest for panels.c, which sets the environment. BENCH_PANEL is a file of doubles: y, and then
# rows of BENCH_COLUMNS cells, which are five numbers, two ids, and perhaps an instrument or a third id.
# It prints the least seconds, and the coefficient of x1 with its error.
suppressMessages(library(fixest))
path <- Sys.getenv("BENCH_PANEL")
columns <- as.integer(Sys.getenv("BENCH_COLUMNS"))
rows <- file.size(path) / 8 / (1 + columns)
cells <- readBin(path, "double", (1 + columns) * rows)
data <- data.frame(cells[1:rows], matrix(cells[-(1:rows)], rows, columns, byrow = TRUE))
names(data) <- c("y", paste0("x", 1:5), "a", "b", "c")[1:(1 + columns)]
data$a <- as.integer(data$a)
data$b <- as.integer(data$b)
formula <- as.formula(paste("y ~", Sys.getenv("BENCH_FORMULA")))
covariance <- Sys.getenv("BENCH_ERRORS")
if (covariance != "iid") covariance <- as.formula(covariance)
setFixest_nthreads(0) # all the cores

least <- Inf
spent <- 0
while (spent < 1.5) {
  seconds <- system.time({
    fit <- feols(formula, data, vcov = covariance, fixef.rm = "none")
    errors <- se(fit)
  })[["elapsed"]]
  least <- min(least, seconds)
  spent <- spent + seconds
}
cat(sprintf("%.4f %.17g %.17g\n", least, coef(fit)[["x1"]], errors[["x1"]]))
