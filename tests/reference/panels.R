# Writes panels.txt, for tests/unit/test_absorbed_against_r.c, which makes the same rows:
#   Rscript panels.R >panels.txt
# A line has a formula, whether it is weighted, and then from lm: the two slopes, their errors, the
# residual degrees of freedom, sigma, R2 and the first row's residual; and fixest's R2 within.
suppressMessages(library(fixest))

i <- 0:599
d <- data.frame(x = (i * i * 7) %% 101 / 8, z = (i * i * i) %% 53 / 4,
                a = (i * i + 3 * i) %% 97, c = (i %/% 7) %% 5, w = 1 + i %% 4)
d$b <- 2 * ((i * 13 + i %/% 11) %% 6) + d$a %% 2 # odd and even levels never meet
d$y <- d$x - 2 * d$z + d$a %% 9 + d$b / 2 + d$c + (i * i * 31 + i) %% 89 / 16

for (absorbed in c("a", "a + b", "b + c", "c + a", "a + b + c")) {
  for (weighted in c(FALSE, TRUE)) {
    weights <- if (weighted) d$w else rep(1, nrow(d))
    fit <- lm(as.formula(paste("y ~ x + z +", gsub("([abc])", "factor(\\1)", absorbed))), d,
              weights = weights)
    peer <- feols(as.formula(paste("y ~ x + z |", absorbed)), d, weights = weights,
                  fixef.rm = "none", fixef.tol = 1e-11)
    figures <- c(coef(summary(fit))[2:3, 1:2], fit$df.residual, sigma(fit),
                 summary(fit)$r.squared, resid(fit)[[1]], r2(peer, "wr2"))
    cat(sprintf("x + z | %s; %d", absorbed, weighted), sprintf(" %.16g", figures), "\n", sep = "")
  }
}
