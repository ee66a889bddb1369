# Writes the figures of R, fixest, sandwich, MASS, quantreg, lmtest and car for
# tests/unit/test_inference_scores.c:
#
#     Rscript tests/reference/scores.R > tests/reference/scores.txt
#
# First comes a seeded panel, a row to a line: unbalanced, shuffled, and with singletons. Then each
# case is a line of settings, and a line for each figure. Rows of weight 0 are dropped.
suppressPackageStartupMessages({
    library(sandwich)
    library(car)
    library(fixest)
    library(MASS)
    library(quantreg)
    library(lmtest)
})
setFixest_notes(FALSE)
set.seed(29)

d <- expand.grid(year = 2000 + 2 * (0:11), firm = 0:15)
d <- rbind(d[sample(nrow(d), 147), ], data.frame(year = c(2002, 2004, 2010), firm = 16:18))
n <- nrow(d)
d <- d[sample(n), ]
d$g <- sample(0:2, n, TRUE, c(3, 2, 2))
d$h <- sample(0:1, n, TRUE)
d$state <- d$firm %/% 3
d$gapped <- d$year + 6 * (d$year > 2008)
d$step <- 3 * sample(2 * n, n)
d$a <- round(rnorm(n) + sin(d$firm), 3)
d$b <- round(10 + rexp(n) + cos(d$year), 3)
d$w <- ifelse(runif(n) < 0.07, 0, round(runif(n, 0.2, 3), 2))
d$y <- round(1 + d$a - 0.3 * d$b + 0.5 * (d$g == 1) * (1 + d$h) + cos(d$firm) + sin(d$year) +
                 rt(n, 3) * (1 + abs(d$a) / 2), 4)
write.table(d, quote = FALSE, row.names = FALSE, col.names = FALSE)
d$g <- factor(d$g)
d$h <- factor(d$h)

emit <- function(name, values) {
    cat(name, ifelse(is.finite(values), sprintf("%.14g", values), "nan"), fill = 1e6)
}

# Prints a case's settings, and returns its rows.
start <- function(right, ..., weighted = FALSE) {
    settings <- c(list(...), if (weighted) list(weighted = 1))
    cat("case ", paste0(names(settings), "=", settings, " ", recycle0 = TRUE), "~ ", right, "\n", sep = "")
    if (weighted) d[d$w > 0, ] else transform(d, w = 1)
}

model_of <- function(right) as.formula(paste("y ~", right))
absorbs <- function(right) grepl("|", right, fixed = TRUE)
absorbed_in <- function(right) if (absorbs(right)) all.vars(model_of(sub(".*\\|", "", right)))[-1]

written_out <- function(right) {
    model_of(paste(c(sub("\\|.*", "", right), sprintf("factor(%s)", absorbed_in(right))), collapse = "+"))
}

without_singletons <- function(right, rows) {
    if (!absorbs(right)) rows else rows[obs(feols(model_of(right), rows)), ]
}

# The errors and p-values of the terms that aren't absorbed, and Wald's test of the last two.
emit_terms <- function(right, b, v, df) {
    kept <- if (absorbs(right)) !grepl("Intercept|factor", names(b)) else rep(TRUE, length(b))
    b <- b[kept]
    v <- v[kept, kept]
    pad <- function(values) if (names(b)[1] == "(Intercept)") values else c(NA, values)
    emit("errors", pad(sqrt(diag(v))))
    emit("p", pad(2 * pt(-abs(b) / sqrt(diag(v)), df)))
    emit("upper", pad(b + qt(0.95, df) * sqrt(diag(v))))
    last <- tail(seq_along(b), 2)
    if (!anyNA(v[last, last])) emit("wald", c(b[last] %*% solve(v[last, last], b[last]) / 2, 2, df))
}

by_fixest <- function(right, kind, lags, weighted = FALSE) {
    rows <- start(right, covariance = kind, lags = lags, unit = "firm", time = "year", weighted = weighted)
    fit <- feols(model_of(right), rows, weights = ~w, fixef.tol = 1e-11)
    v <- if (kind == "Newey-West") vcov_NW(fit, "firm", "year", lags) else vcov_DK(fit, "year", lags)
    emit_terms(right, coef(fit), unclass(v)[, ], 11)
}

for (kind in c("Newey-West", "Driscoll-Kraay")) {
    by_fixest("a + b", kind, 2)
    by_fixest("a + b + g", kind, 9, weighted = TRUE)
    by_fixest("a + b | firm", kind, 1)
    by_fixest("a + b | firm + year", kind, 3, weighted = TRUE)
}

# Periods with no rows, from the definition.
by_kernel <- function(kind, lags, unit, time, step) {
    rows <- do.call(start, c(list("a + b", covariance = kind, lags = lags, time = time), unit = unit))
    fit <- lm(y ~ a + b, rows)
    kernel <- pmax(1 - abs(outer(rows[[time]], rows[[time]], "-")) / step / (lags + 1), 0)
    if (kind == "Newey-West" && !is.null(unit)) kernel <- kernel * outer(rows[[unit]], rows[[unit]], "==")
    moves <- estfun(fit) %*% bread(fit) / n
    periods <- length(unique(rows[[time]]))
    alone <- kind == "Newey-West" && is.null(unit)
    factor <- if (alone) 1 else periods / (periods - 1) * (n - 1) / (n - 3)
    emit_terms("", coef(fit), factor * t(moves) %*% kernel %*% moves, if (alone) n - 3 else periods - 1)
}

by_kernel("Newey-West", 4, "firm", "gapped", 2)
by_kernel("Newey-West", 5, NULL, "step", 3)
by_kernel("Driscoll-Kraay", 11, NULL, "gapped", 2)

by_fixest_clusters <- function(right, cluster, weighted = FALSE) {
    rows <- start(right, covariance = "clustered", cluster = cluster, weighted = weighted)
    fit <- feols(model_of(right), rows, weights = ~w, cluster = cluster, fixef.tol = 1e-11)
    emit_terms(right, coef(fit), unclass(vcov(fit))[, ], degrees_freedom(fit, "t"))
}

by_fixest_clusters("a + b | firm", "firm")
by_fixest_clusters("a + b | firm + year", "state", weighted = TRUE)
by_fixest_clusters("a + b | firm", "year")

jackknife <- function(right, cluster, weighted = FALSE) {
    rows <- start(right, covariance = "jackknife", cluster = cluster, weighted = weighted)
    rows <- without_singletons(right, rows)
    b <- coef(lm(written_out(right), rows, weights = w))
    ids <- unique(rows[[cluster]])
    changes <- sapply(ids, function(id) {
        coef(lm(written_out(right), rows[rows[[cluster]] != id, ], weights = w))[names(b)] - b
    })
    emit_terms(right, b, (1 - 1 / length(ids)) * tcrossprod(changes), length(ids) - 1)
}

jackknife("a + b + g", "year")
jackknife("0 + a + b", "firm", weighted = TRUE)
jackknife("a + b | firm", "state")
jackknife("a + b | firm", "year", weighted = TRUE)
jackknife("a + b | firm + year", "firm")
jackknife("a + b | firm + year + g", "year", weighted = TRUE)

absorbed_rows <- function(right, kind, weighted = FALSE) {
    rows <- start(right, covariance = kind, weighted = weighted)
    fit <- lm(written_out(right), without_singletons(right, rows), weights = w)
    emit_terms(right, coef(fit), vcovHC(fit, kind), df.residual(fit))
    fit <- lm(written_out(right), rows, weights = w)
    some <- function(values) values[rownames(d)[seq(1, n, 4)]]
    emit("leverage", some(hatvalues(fit)))
    emit("studentised", some(rstudent(fit)))
    emit("cook", some(cooks.distance(fit)))
}

absorbed_rows("a + b | firm", "HC1")
absorbed_rows("a + b | firm + year", "HC2", weighted = TRUE)
absorbed_rows("a + b | g + firm + year", "HC3")

# With weights, the sandwich is that of the rows times their roots. R has no leverages for a fit
# that sets rows aside, so they come from the final weights.
m_estimator <- function(right, loss, kind, weighted = FALSE, ...) {
    rows <- start(right, loss = loss, covariance = kind, ..., weighted = weighted)
    x <- model.matrix(written_out(right), rows) * sqrt(rows$w)
    y <- rows$y * sqrt(rows$w)
    fit <- rlm(y ~ 0 + x, psi = if (loss == "Huber") psi.huber else psi.bisquare, acc = 1e-14, maxit = 500)
    more <- list(...)
    h <- hat(x * sqrt(fit$w), intercept = FALSE)
    v <- switch(kind,
        clustered = vcovCL(fit, rows[[more$cluster]], type = "HC1"),
        "Newey-West" = NeweyWest(fit, more$lags, prewhite = FALSE, adjust = FALSE),
        HC3 = if (loss == "Huber") vcovHC(fit, kind) else sandwich(fit, meat. = crossprod(estfun(fit) / (1 - h)) / nrow(x)),
        vcovHC(fit, kind))
    df <- if (kind == "clustered") length(unique(rows[[more$cluster]])) - 1 else nrow(x) - ncol(x)
    emit_terms(right, setNames(coef(fit), colnames(x)), v, df)
}

for (loss in c("Huber", "bisquare")) {
    m_estimator("a + b + g", loss, "HC0")
    m_estimator("0 + a + b", loss, "HC1", weighted = TRUE)
    m_estimator("a + b", loss, "HC3", weighted = TRUE)
    m_estimator("a + b + g", loss, "clustered", cluster = "firm")
    m_estimator("a + b", loss, "Newey-West", lags = 3)
    m_estimator("a + b | g + year", loss, "HC3")
    m_estimator("a + b | g", loss, "clustered", weighted = TRUE, cluster = "state")
}

quantile_fit <- function(right, tau, weighted = FALSE, ...) {
    rows <- start(right, loss = "quantile", parameter = tau, ..., weighted = weighted)
    fit <- rq(model_of(right), tau, rows, weights = w)
    found <- summary(fit, se = "ker", covariance = TRUE)
    ids <- if (length(list(...))) rows[[list(...)$cluster]]
    if (is.null(ids)) return(emit_terms(right, coef(fit), found$cov, found$rdf))
    x <- model.matrix(model_of(right), rows)
    moves <- rowsum(x * rows$w * (tau - drop(rows$y - x %*% coef(fit) < -1e-10)), ids) %*% found$Hinv
    g <- nrow(moves)
    emit_terms(right, coef(fit), crossprod(moves) * g / (g - 1) * (nrow(x) - 1) / found$rdf, g - 1)
}

quantile_fit("a + b", 0.5)
quantile_fit("a + b + g", 0.83, weighted = TRUE)
quantile_fit("0 + a + b", 0.02)
quantile_fit("a + b", 0.31, covariance = "clustered", cluster = "firm")
quantile_fit("a + b + h", 0.5, weighted = TRUE, covariance = "clustered", cluster = "year")

emit_chi_square <- function(name, test) emit(name, c(test$statistic, test$parameter, test$p.value))

residual_tests <- function(right, ...) {
    rows <- start(right, ...)
    fit <- lm(written_out(right), rows)
    emit_chi_square("pagan", bptest(fit))
    emit_chi_square("godfrey", bgtest(fit, 3))
}

residual_tests("a + b + g * h")
residual_tests("0 + a + b")
residual_tests("a + b | firm + year", panel = 1)

# With weights and a panel, from the definitions.
rows <- start("a + b | g", unit = "firm", time = "year", weighted = TRUE)
x <- model.matrix(~ a + b + g, rows)
r <- weighted.residuals(lm(y ~ a + b + g, rows, weights = w))
lags <- sapply(1:3, function(k) r[match(paste(rows$firm, rows$year - 2 * k), paste(rows$firm, rows$year))])
lags[is.na(lags)] <- 0
from_r2 <- function(fit, df) {
    statistic <- nrow(rows) * summary(fit)$r.squared
    list(statistic = statistic, parameter = df, p.value = pchisq(statistic, df, lower.tail = FALSE))
}
emit_chi_square("pagan", from_r2(lm(r^2 ~ x), 4))
emit_chi_square("godfrey", from_r2(lm(r ~ 0 + I(x * sqrt(rows$w)) + lags), 3))

partial <- function(right, weighted = FALSE, ...) {
    rows <- start(right, ..., weighted = weighted)
    old <- options(contrasts = c("contr.sum", "contr.poly"))
    fit <- lm(written_out(right), rows, weights = w)
    options(old)
    table <- if (length(list(...))) Anova(fit, type = 3, vcov. = vcovHC(fit, "HC1")) else Anova(fit, type = 3)
    table <- table[!grepl("Intercept|Residuals|factor\\(year", rownames(table)), ]
    emit("partial", table$F)
    emit("partial_df", table$Df)
    if (!length(list(...))) emit("partial_squares", table$`Sum Sq`)
}

suppressMessages({
    partial("g * h")
    partial("a * g * h + b", weighted = TRUE)
    partial("g + g:h + a:g")
    partial("0 + g * h + a")
    partial("C(g, sum) + C(g, sum):h + a:C(g, sum)")
    partial("0 + C(g, sum) * h")
    partial("relevel(g, '2') * C(h, sum) * a")
    partial("a + I(a^2) + a:g + b * h")
    partial("g * h * b | year")
    partial("g * h + a * g", covariance = "HC1")
})

# Each row is predicted by a fit without it. `penalty` is on the sum of squares.
leave_one_out <- function(right, ridge, standardize = 0, weighted = FALSE) {
    rows <- start(right, ridge = ridge, standardize = standardize, weighted = weighted)
    x <- model.matrix(written_out(right), rows)
    free <- grepl("Intercept", colnames(x)) | absorbs(right) & grepl("factor", colnames(x))
    penalty <- ridge * (!free) * if (standardize) diag(cov.wt(x, rows$w, method = "ML")$cov) else 1
    errors <- sapply(seq_len(nrow(x)), function(i) {
        fit <- lm.wfit(rbind(x[-i, ], diag(sqrt(penalty))), c(rows$y[-i], 0 * penalty), c(rows$w[-i], 1 + 0 * penalty))
        rows$y[i] - sum(x[i, ] * fit$coefficients)
    })
    kept <- is.finite(errors)
    emit("left_out", sqrt(weighted.mean(errors[kept]^2, rows$w[kept])))
}

leave_one_out("a + b + g", 7)
leave_one_out("a + I(a^2) + b + factor(firm)", 0.5, standardize = 1, weighted = TRUE)
leave_one_out("a + b + factor(firm):factor(year)", 2)
leave_one_out("a + b | firm + year", 0, weighted = TRUE)
leave_one_out("a + b + g | firm", 30, standardize = 1)
