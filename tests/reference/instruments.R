# Writes instruments.txt, for tests/unit/test_instruments.c:
#   Rscript instruments.R >instruments.txt
# First come the rows. Then each case has a line "formula; covariance; weighted; count", and a line of
# that many figures: the coefficients, their errors, and the residual degrees of freedom. With
# instruments they go on with sigma, R2, each weak-instrument F, Wu-Hausman's F and Sargan's
# chi-square. NA is a figure that the peer doesn't give.
suppressMessages({
  library(AER)
  library(fixest)
})
set.seed(29)
d <- expand.grid(t = 1:12, id = 1:25)
d <- d[sample(nrow(d), 240), ]
n <- nrow(d)
draw <- function(scale = 1) round(rnorm(n) * scale, 3)
d$g <- d$id %% 4
d$h <- sample(5, n, TRUE)
for (name in c("x", "u", "z1", "z2", "z3")) d[[name]] <- draw()
shock <- draw()
d$p <- round(d$z1 + d$z2 / 2 + d$x / 3 + shock + d$id / 9 + draw(), 3)
d$q <- round(d$z3 - d$z2 - shock / 2 + d$t / 5 + draw(), 3)
d$y <- round(d$x + 2 * d$p - d$q + shock * (1 + abs(d$x)) + sin(d$id) * d$t + draw(), 3)
d$w <- sample(4, n, TRUE)
d <- d[c("x", "u", "z1", "z2", "z3", "p", "q", "id", "t", "g", "h", "y", "w")]
write.table(d, row.names = FALSE, col.names = FALSE)

put <- function(formula, covariance, weighted, figures) {
  cat(sprintf("%s; %s; %d; %d\n", formula, covariance, weighted, length(figures)))
  cat(sub("NA", "nan", sprintf("%.16g", figures)), "\n")
}

# AER's, with any absorbed terms written out.
by_aer <- function(exogenous, absorbed, written, endogenous, instruments, covariance, weighted) {
  own <- paste(c(exogenous, written), collapse = " + ")
  fit <- ivreg(as.formula(paste("y ~", own, "+", endogenous, "|", own, "+", instruments)), data = d,
               weights = if (weighted) w)
  sandwich <- if (covariance != "classical") function(m) vcovHC(m, type = covariance)
  s <- summary(fit, vcov. = sandwich, diagnostics = TRUE)
  kept <- !grepl(if (is.null(absorbed)) "factor" else "factor|Intercept", rownames(coef(s)))
  tests <- s$diagnostics[, "statistic"]
  if (grepl("^0", exogenous)) tests[length(tests)] <- NA # AER centres the residuals even so
  formula <- paste(c(exogenous, absorbed, paste(endogenous, "~", instruments)), collapse = " | ")
  put(paste("y ~", formula), covariance, weighted,
      c(coef(s)[kept, 1:2], fit$df.residual, s$sigma, s$r.squared, tests))
}

for (weighted in c(FALSE, TRUE)) for (covariance in c("classical", "HC0", "HC1")) {
  by_aer("x", NULL, NULL, "p", "z1", covariance, weighted)
  by_aer("x + u", NULL, NULL, "p + q", "z1 + z2 + z3", covariance, weighted)
  by_aer("0 + x", NULL, NULL, "p", "z1 + z2", covariance, weighted)
  by_aer("1", NULL, NULL, "p + I(p^2)", "z1 + I(z1^2) + factor(h)", covariance, weighted)
  by_aer("x", "id + h", "factor(id) + factor(h)", "p + q", "z1 + z2 + z3", covariance, weighted)
  by_aer("x", "id[t]", "factor(id) + factor(id):t", "p", "z1 + z2", covariance, weighted)
}

covariances <- list(classical = "iid", HC1 = "hetero", cluster = ~id, twoway = ~ id + t,
                    NW = NW(2) ~ id + t, DK = DK(2) ~ t)
by_fixest <- function(formula, covariance, weighted) {
  feols(as.formula(formula), d, weights = if (weighted) ~w, vcov = covariances[[covariance]],
        fixef.tol = 1e-11, notes = FALSE)
}
wald_f <- function(fit, names) {
  b <- coef(fit)[names]
  drop(b %*% solve(vcov(fit)[names, names], b)) / length(b)
}

for (weighted in c(FALSE, TRUE)) for (covariance in c("cluster", "twoway", "NW", "DK")) {
  for (absorbed in c("", "| id", "| id + h")) {
    formula <- paste("y ~ x", absorbed, "| p ~ z1 + z2")
    fit <- by_fixest(formula, covariance, weighted)
    first <- by_fixest(paste("p ~ x + z1 + z2", absorbed), covariance, weighted)
    d$v <- resid(first)
    control <- by_fixest(paste("y ~ x + p + v", absorbed), covariance, weighted)
    order <- c(setdiff(names(coef(fit)), "fit_p"), "fit_p")
    # fixest changes a two-way covariance that isn't positive definite, as the first stages' are not.
    weak <- if (covariance == "twoway") NA else wald_f(first, c("z1", "z2"))
    put(formula, covariance, weighted,
        c(coef(fit)[order], se(fit)[order], NA, NA, NA, weak, wald_f(control, "v"), NA))
  }
}

# Absorbed terms, where fixest counts their rank rightly.
for (weighted in c(FALSE, TRUE)) for (covariance in c("classical", "HC1", "cluster", "DK")) {
  for (absorbed in c("id[t]", "id[t, u]", "id[t] + h", "g^h", "g^h[t]", "id[[t]] + h", "id + h[u]")) {
    formula <- paste("y ~ x + p |", absorbed)
    fit <- by_fixest(formula, covariance, weighted)
    put(formula, covariance, weighted, c(coef(fit), se(fit), nobs(fit) - fit$nparams))
  }
}
