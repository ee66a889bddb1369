# Writes the figures of R, sandwich, car and fixest for tests/unit/test_inference_covariance.c:
#
#     Rscript tests/reference/covariance.R > tests/reference/covariance.txt
#
# First comes a seeded panel, a row to a line. Then each case is a line that describes it, and a line
# for each figure. A row with a missing cell or a weight of 0 is dropped.
suppressPackageStartupMessages({
    library(sandwich)
    library(car)
    library(fixest)
})
set.seed(17)

n <- 160
d <- data.frame(firm = sort(sample(0:23, n, TRUE)) * 7, year = 2000 + sample(0:13, n, TRUE),
                g = sample(0:2, n, TRUE, c(3, 2, 1)), h = sample(0:1, n, TRUE))
d$state <- d$firm %/% 14
d$a <- round(rnorm(n) + sin(d$firm), 2)
d$b <- round(10 + rexp(n) + cos(d$year), 2)
d$gappy <- ifelse(runif(n) < 0.1, NA, round(rnorm(n), 2))
d$w <- ifelse(runif(n) < 0.1, 0, round(runif(n, 0.2, 3), 1))
noise <- function() as.numeric(arima.sim(list(ar = 0.5), n)) * (1 + abs(d$a)) + cos(d$firm)
d$y1 <- round(1 + d$a - 0.3 * d$b + 0.5 * (d$g == 1) + 0.4 * d$a * d$h + noise(), 2)
d$y2 <- round(100 - 5 * d$b + 3 * d$g * d$h + 10 * noise(), 1)
write.table(d, quote = FALSE, na = "nan", row.names = FALSE, col.names = FALSE)
d$g <- factor(d$g)
d$h <- factor(d$h)

emit <- function(name, values) cat(name, ifelse(is.na(values), "nan", sprintf("%.14g", values)), fill = 1e6)

covariance_of <- function(fit, formula, rows, kind, clusters, lags) {
    if (kind == "classical") return(vcov(fit))
    if (kind == "known") return(summary(fit)$cov.unscaled)
    if (kind == "Newey-West") return(NeweyWest(fit, lags, prewhite = FALSE, adjust = FALSE))
    if (kind != "clustered") return(vcovHC(fit, kind))
    other <- feols(formula, rows, weights = ~w)
    matrix <- unclass(vcov(other, cluster = clusters, vcov_fix = FALSE))[, ]
    # fixest may order the variables of an interaction in its own way.
    key <- function(names) sapply(strsplit(names, ":"), function(v) paste(sort(v), collapse = ":"))
    order <- match(key(names(coef(fit))), key(names(coef(other))))
    structure(matrix[order, order], dimnames = dimnames(vcov(fit)))
}

emit_test <- function(name, b, v, contrasts, values, df) {
    gap <- contrasts %*% b - values
    f <- drop(t(gap) %*% solve(contrasts %*% v %*% t(contrasts), gap)) / nrow(contrasts)
    emit(name, c(f, nrow(contrasts), df))
    emit(paste0("p_", name), pf(f, nrow(contrasts), df, lower.tail = FALSE))
}

# The contrasts are (term + 1) mod 3 and (term mod 2) - 1 / 2, with the values 1 and -2.
emit_terms <- function(b, v, df, intercept) {
    pad <- function(values) if (intercept) values else c(NA, values)
    errors <- sqrt(diag(v))
    emit("errors", pad(errors))
    emit("p", pad(2 * pt(-abs(b / errors), df)))
    emit("upper", pad(b + qt(0.95, df) * errors))
    terms <- seq_along(b) - intercept
    emit_test("overall", b, v, diag(length(b))[terms > 0, , drop = FALSE], 0, df)
    contrasts <- rbind((terms + 1) %% 3, terms %% 2 - 0.5) * rep(terms > 0, each = 2)
    emit_test("joint", b, v, contrasts, c(1, -2), df)
    emit("contrasts", sqrt(diag(contrasts %*% v %*% t(contrasts))))
}

emit_anova <- function(name, table, f, df, df2) {
    parts <- !(rownames(table) %in% c("Residuals", "(Intercept)"))
    emit(paste0(name, "_df"), df[parts])
    emit(paste0(name, "_f"), f[parts])
    emit(paste0("p_", name), pf(f, df, df2, lower.tail = FALSE)[parts])
    if (!is.null(table$"Sum Sq")) emit(paste0(name, "_squares"), table$"Sum Sq"[parts])
}

start_case <- function(right, kind, clusters, lags, weighted, target) {
    cat("case", kind, lags, as.integer(weighted), target - 1, c(clusters, "-", "-")[1:2], right, "\n")
    rows <- d[(!weighted | d$w > 0) & (!grepl("gappy", right) | !is.na(d$gappy)), ]
    if (!weighted) rows$w <- 1
    rows
}

case <- function(right, kind, clusters = NULL, lags = 0, weighted = FALSE, target = 1) {
    rows <- start_case(right, kind, clusters, lags, weighted, target)
    formula <- as.formula(paste0("y", target, " ~ ", right))
    fit <- lm(formula, rows, weights = w)
    v <- covariance_of(fit, formula, rows, kind, clusters, lags)
    df <- if (kind == "known") Inf else df.residual(fit)
    if (kind == "clustered") df <- min(sapply(rows[clusters], function(id) length(unique(id)))) - 1
    emit_terms(coef(fit), v, df, attr(terms(fit), "intercept"))
    if (attr(terms(fit), "intercept")) {
        emit("covariance", v)
        at <- model.matrix(fit)[1:3, ]
        emit("reach", qt(0.95, df) * sqrt(diag(at %*% v %*% t(at))))
    }
    table <- if (kind == "classical") Anova(fit) else suppressMessages(Anova(fit, vcov. = v))
    emit_anova("marginal", table, table$F, table$Df, df)
    if (kind == "classical") {
        table <- anova(fit)
        emit_anova("sequential", table, table$F, table$Df, df)
    }
}

absorbed <- function(right, kind, clusters = NULL, lags = 0, weighted = FALSE, target = 1) {
    rows <- start_case(right, kind, clusters, lags, weighted, target)
    fit <- feols(as.formula(paste0("y", target, " ~ ", right)), rows, weights = ~w,
                 fixef.rm = "none", fixef.tol = 1e-11)
    sides <- strsplit(right, " \\| ")[[1]]
    written <- lm(paste0("y", target, " ~ ", sides[1], " + ", gsub("(\\w+)", "factor(\\1)", sides[2])),
                  rows, weights = w)
    if (kind == "clustered") {
        v <- unclass(vcov(fit, cluster = clusters, vcov_fix = FALSE))[, ]
        df <- min(sapply(rows[clusters], function(id) length(unique(id)))) - 1
    } else {
        v <- covariance_of(written, NULL, rows, kind, NULL, lags)[names(coef(fit)), names(coef(fit))]
        df <- df.residual(written)
    }
    emit_terms(coef(written)[names(coef(fit))], v, df, FALSE)
}

# With dependent columns R's own figures are those of the parts alone.
dependent <- function(right, weighted = FALSE) {
    rows <- start_case(right, "classical", NULL, 0, weighted, 1)
    fit <- do.call(lm, list(as.formula(paste("y1 ~", right)), rows, weights = rows$w))
    table <- suppressMessages(Anova(fit, singular.ok = TRUE))
    emit_anova("marginal", table, table$F, table$Df, df.residual(fit))
    table <- anova(fit)
    emit_anova("sequential", table, table$F, table$Df, df.residual(fit))
}

for (kind in c("classical", "known", "HC0", "HC1", "HC2", "HC3")) {
    case("a + b + g * h", kind, weighted = kind == "known")
    case("a * g + gappy", kind, weighted = TRUE, target = 2)
}
case("0 + a + b", "HC1")
case("a * g * h", "classical", target = 2)
case("a * g * h", "HC3")
case("b + I(b^2) + I(b^3) + g", "classical")
case("I(b^2) + a + b", "classical", weighted = TRUE)
case("a + b + I(b^2)", "HC1")
case("a + b + g * h", "clustered", "firm")
case("a * g + gappy", "clustered", "year", weighted = TRUE, target = 2)
case("0 + a + b", "clustered", "state")
case("a + b", "clustered", c("firm", "year"))
case("a + gappy", "clustered", c("year", "firm"), weighted = TRUE, target = 2)
case("a + b", "clustered", c("firm", "state"))
case("a + b + g * h", "Newey-West", lags = 4)
case("a * g + gappy", "Newey-West", lags = 1, weighted = TRUE, target = 2)
case("a + b", "Newey-West", lags = 90)
dependent("g + h + factor(state) + factor(firm) + a")
dependent("a + factor(state) * g", weighted = TRUE)
dependent("year + factor(year) + g * h")
absorbed("a + b | firm", "clustered", "firm")
absorbed("a + b | firm + year", "clustered", "state", weighted = TRUE)
absorbed("a + gappy | firm + year", "clustered", "year", target = 2)
absorbed("a + b | year", "clustered", "firm")
absorbed("a + b | firm + year", "clustered", c("firm", "year"))
absorbed("a + gappy | firm + year", "HC1", weighted = TRUE)
absorbed("a + b | firm", "Newey-West", lags = 3, target = 2)
