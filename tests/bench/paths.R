# Times glmnet 5 for paths.c, which describes the file. The arguments are that file, "path" or
# "folds", and glmnet's threshold. It prints the least seconds, and each alpha's objective or MSE.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
file <- file(arguments[1], "rb")
take <- function(count) readBin(file, "double", count)
head <- take(4)
rows <- head[1]
alphas <- take(100)
folds <- take(rows) + 1
y <- take(rows)
x <- take(head[4])
x <- if (head[3] == 2) {
  columns <- take(head[4])
  Matrix::sparseMatrix(j = columns + 1, p = take(rows + 1), x = x, dims = head[1:2])
} else {
  matrix(x, rows, head[2], byrow = head[3] == 0)
}
glmnet.control(thresh = as.numeric(arguments[3]), maxit = 1e7)

least <- Inf
spent <- 0
while (spent < 1) {
  seconds <- system.time({
    fit <- if (arguments[2] == "path") {
      glmnet(x, y, lambda = alphas, standardize = FALSE)
    } else {
      cv.glmnet(x, y, lambda = alphas, foldid = folds, standardize = FALSE)
    }
  })[["elapsed"]]
  least <- min(least, seconds)
  spent <- spent + seconds
}
found <- if (arguments[2] == "path") {
  colMeans((y - predict(fit, x))^2) / 2 + alphas * Matrix::colSums(abs(fit$beta))
} else {
  fit$cvm
}
cat(sprintf("%.17g", c(least, found)), "\n")
