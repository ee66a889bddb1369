# Writes paths.txt, for tests/unit/test_path_against_r.c, which makes the same rows:
#   Rscript paths.R >paths.txt
# A line of a fit has glmnet's alpha and lambda; whether it standardises, has weights and has penalty
# factors; and then the intercept and the six coefficients. The last lines are cv.glmnet's, with
# weights: lambda, cvm, cvsd, and whether that is lambda.min and lambda.1se.
suppressMessages(library(glmnet))
glmnet.control(thresh = 1e-24, maxit = 1e7, fdev = 0)

i <- 0:79
x <- sapply(1:6, function(j) ((i * i * (2 * j + 1) + j * i) %% 101 - 40) * j / 16)
y <- x[, 1] - x[, 2] / 2 + x[, 5] / 16 + (i * i * i * 31 + i) %% 89 / 8
weights <- 1 + i %% 4
factors <- c(0, 1, 2, 0.5, 1, 3)
line <- function(...) writeLines(paste(sprintf("%.16g", c(...)), collapse = " "))

for (alpha in c(1, 0.4, 0)) {
  for (variant in 0:7) {
    has <- bitwAnd(variant, c(1, 2, 4)) > 0
    fit <- glmnet(x, y, alpha = alpha, lambda = c(2, 0.3), standardize = has[1],
                  weights = if (has[2]) weights else rep(1, 80),
                  penalty.factor = if (has[3]) factors else rep(1, 6))
    for (k in 1:2) line(alpha, fit$lambda[k], has, coef(fit)[, k])
  }
}

cv <- cv.glmnet(x, y, weights = weights, lambda = 4 * 0.6^(0:11), foldid = 1 + (i * i * i) %% 11 %% 4)
for (k in 1:12) {
  line(cv$lambda[k], cv$cvm[k], cv$cvsd[k], cv$lambda[k] == c(cv$lambda.min, cv$lambda.1se))
}
