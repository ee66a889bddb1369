# Writes R's figures for tests/unit/test_robust_against_r.c:
#
#     Rscript tests/reference/robust.R > tests/reference/robust.txt
#
# Each line is a word and its numbers. "data" has the rows and the columns, and then each row's x, y
# and weight. The fits that follow it are on that data, and terms start with the intercept.
#
#   rlm     loss, parameter; the terms; their errors; the scale; each row's weight
#   rq      quantile, whether the answer is the only one; the terms; the objective
#   qp      ridge's alpha, equalities; lower bounds; upper bounds; each equality and its value; terms
#   errors  of the last qp: the terms' errors, sigma, R2, AIC, then each row's leverage
library(MASS)
suppressMessages(library(quantreg))
library(quadprog)

emit <- function(word, ...) cat(word, sprintf("%.15g", as.numeric(c(...))), fill = 1e6)

robust_fits <- function(x, y, w) {
    design <- cbind(1, x)
    for (case in list(c(1, 1.345), c(1, 0.8), c(2, 4.685), c(2, 3.5))) {
        psi <- if (case[1] == 1) psi.huber else psi.bisquare
        formals(psi)[[2]] <- case[2]
        fit <- rlm(design, y, weights = w, psi = psi, acc = 1e-13, maxit = 5000)
        stopifnot(fit$converged)
        emit("rlm", case, coef(fit), coef(summary(fit))[, 2], fit$s, round(fit$w, 10))
    }
    for (tau in c(0.5, 0.1, 0.75)) {
        only <- TRUE
        fit <- withCallingHandlers(rq.wfit(design, y, tau, w, method = "br"), warning = function(e) {
            only <<- FALSE
            invokeRestart("muffleWarning")
        })
        r <- drop(y - design %*% fit$coefficients)
        emit("rq", tau, only, fit$coefficients, sum(w * r * (tau - (r < 0))))
    }
}

# quadprog gets columns of length 1, since its tolerances are absolute.
quadratic <- function(x, y, w, alpha, lower, upper, factors, values) {
    centred <- sweep(x, 2, colSums(w * x) / sum(w))
    gram <- crossprod(centred, w * centred) + diag(alpha, ncol(x))
    unit <- sqrt(diag(gram))
    rows <- rbind(factors, diag(ncol(x))[is.finite(lower), ], -diag(ncol(x))[is.finite(upper), ])
    fit <- solve.QP(gram / outer(unit, unit), crossprod(centred, w * y) / unit, t(rows) / unit,
                    c(values, lower[is.finite(lower)], -upper[is.finite(upper)]), length(values))
    b <- fit$solution / unit
    b[abs(b * unit) < 1e-11] <- 0
    emit("qp", alpha, length(values), lower, upper, if (length(values)) t(cbind(factors, values)),
         sum(w * (y - x %*% b)) / sum(w), b)
}

# Restricted least squares is lm on the moves that keep the equalities.
restricted <- function(x, y, w, factors, values) {
    moves <- Null(t(factors))
    fit <- lm(y - x %*% ginv(factors) %*% values ~ I(x %*% moves), weights = w)
    back <- rbind(c(1, 0 * moves[1, ]), cbind(0, moves))
    r2 <- 1 - deviance(fit) / sum(w * (y - weighted.mean(y, w))^2)
    emit("errors", sqrt(diag(back %*% vcov(fit) %*% t(back))), sigma(fit), r2, AIC(fit),
         round(hatvalues(fit), 12))
}

constrained_fits <- function(x, y, w) {
    p <- ncol(x)
    free <- rep(Inf, p)
    two <- rbind(rep(1, p), c(1, -2, rep(0, p - 2)))
    quadratic(x, y, w, 0, rep(0, p), free, NULL, NULL)
    quadratic(x, y, w, 0, rep(0, p), free, two[1, , drop = FALSE], 1)
    quadratic(x, y, w, 5, rep(-0.25, p), rep(0.5, p), NULL, NULL)
    quadratic(x, y, w, 5, rep(-0.1, p), rep(0.6, p), two, c(1, 0.25))
    quadratic(x, y, w, 0, -free, free, two[1, , drop = FALSE], 1)
    restricted(x, y, w, two[1, , drop = FALSE], 1)
    quadratic(x, y, w, 0, -free, free, two, c(1, 0.25))
    restricted(x, y, w, two, c(1, 0.25))
}

all_fits <- function(x, y, w = rep(1, length(y))) {
    x <- signif(as.matrix(x), 5)
    y <- signif(drop(y), 5)
    emit("data", dim(x), t(cbind(x, y, w)))
    robust_fits(x, y, w)
    constrained_fits(x, y, w)
}

set.seed(20)
all_fits(stackloss[, 1:3], stackloss$stack.loss)
x <- matrix(rnorm(60 * 8), 60) + rnorm(60)
all_fits(x, x %*% rnorm(8) + rt(60, 1))
x <- matrix(runif(45 * 4), 45) %*% diag(c(1, 100, 0.01, 1))
all_fits(x, x %*% c(1, -0.02, 50, 0.3) + rt(45, 2) / 4, rep(c(0.5, 1, 4), 15))
x <- matrix(rpois(80 * 3, 1), 80)
all_fits(x, rpois(80, 1 + 2 * x[, 1]))
