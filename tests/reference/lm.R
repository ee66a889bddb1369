# Writes R's figures for tests/unit/test_against_r.c:
#
#     LINREG_DATA_DIR=... Rscript tests/reference/lm.R > tests/reference/lm.txt
#
# A case is a line that describes it, a line for each column of x, and then for each target a line
# for each figure: its name, a stride, every stride-th value, and the sum of all the values' sizes.
# Rows with a missing cell are dropped. With weights, kept row i (from 0) has weight (i mod 4) / 10.
library(sandwich)

LEVEL <- 0.9

emit <- function(name, values, most = 64) {
    stride <- ceiling(length(values) / most)
    shown <- c(values[seq(1, length(values), by = stride)], sum(abs(values), na.rm = TRUE))
    cat(name, stride, ifelse(is.na(shown), "nan", sprintf("%.13g", shown)), fill = 1e6)
}

# R drops a dependent column and reports on the rest. liblinreg gives the shortest coefficients, and
# errors only for estimable terms. Both follow from the null space of the design.
null_space <- function(fit) {
    design <- model.matrix(fit)
    dropped <- is.na(coef(fit))
    null <- -diag(ncol(design))[, dropped, drop = FALSE]
    null[!dropped, ] <- qr.solve(design[, !dropped], design[, dropped, drop = FALSE])
    null * (abs(null) > 1e-9)
}

shortest <- function(fit, null, slopes) {
    b <- ifelse(is.na(coef(fit)), 0, coef(fit))
    if (ncol(null) == 0) b else drop(b - null %*% qr.solve(null[slopes, , drop = FALSE], b[slopes]))
}

# The sandwich's products square the design's condition number: on these columns as they stand it
# keeps as few as 7 digits. So it gets orthonormal columns, and its result is mapped back.
robust_errors <- function(fit, y, w, type) {
    design <- model.matrix(fit)[, !is.na(coef(fit))]
    back <- backsolve(qr.R(qr(design)), diag(ncol(design)))
    covariance <- vcovHC(lm(y ~ 0 + I(design %*% back), weights = w), type)
    setNames(sqrt(diag(back %*% covariance %*% t(back))), colnames(design))
}

# lm's first few residuals hold rounding errors of the size of all y, which leave a small one fewer
# than 10 digits. Fitting what its coefficients leave over takes those out.
refined_residuals <- function(fit, y) {
    design <- model.matrix(fit)[, !is.na(coef(fit))]
    lm.wfit(design, drop(y - design %*% na.omit(coef(fit))), weights(fit))$residuals
}

emit_overall <- function(fit) {
    s <- summary(fit)
    f <- s$fstatistic
    overall <- c(nobs(fit), deviance(fit), s$r.squared, s$adj.r.squared, s$sigma, f[2], f[3], f[1],
                 logLik(fit), AIC(fit), BIC(fit))
    emit("overall", overall)
    emit("p_overall", pf(f[1], f[2], f[3], lower.tail = FALSE))
}

emit_terms <- function(fit, y, w, intercept) {
    design <- model.matrix(fit)
    slopes <- colnames(design) != "(Intercept)"
    null <- null_space(fit)
    estimable <- ifelse(rowSums(null != 0) == 0, 1, NA)
    terms <- function(values) c(if (!intercept) NA, values)
    known <- function(values) terms(values[colnames(design)] * estimable)
    features <- function(values) c(NA, values[slopes])
    moments <- cov.wt(cbind(design, y), w / sum(w), method = "ML")
    sd <- sqrt(diag(moments$cov) * length(y) / (length(y) - 1))
    columns <- seq_len(ncol(design))
    b <- shortest(fit, null, slopes)
    table <- coef(summary(fit))
    about <- if (intercept) sweep(design, 2, moments$center[columns]) else design

    emit("estimate", c(if (!intercept) 0, b))
    emit("error", known(table[, 2]))
    emit("t", known(table[, 3]))
    emit("p", known(table[, 4]))
    emit("vif", features(diag(vcov(fit)) / sigma(fit)^2 * colSums(w * about^2) * estimable))
    emit("standardized", features(b * sd[columns] / sd[length(sd)]))
    emit("mean", features(moments$center[columns]), 8)
    emit("sd", features(sd[columns]), 8)
    emit("lower", known(confint(fit, level = LEVEL)[, 1]), 8)
    emit("upper", known(confint(fit, level = LEVEL)[, 2]), 8)
    covariance <- vcov(fit) * outer(estimable, estimable)
    emit("covariance", if (intercept) covariance else rbind(NA, cbind(NA, covariance)), 23)
    for (type in c("HC0", "HC1", "HC2", "HC3")) emit(type, known(robust_errors(fit, y, w, type)))
}

emit_rows <- function(fit, data, present) {
    rows <- function(name, values) emit(name, replace(rep(NA, nrow(data)), present, values), 11)
    rows("residual", residuals(fit))
    rows("leverage", hatvalues(fit))
    rows("rstandard", rstandard(fit))
    rows("rstudent", rstudent(fit))
    rows("cook", cooks.distance(fit))
    bounds <- function(kind) {
        suppressWarnings(predict(fit, data, interval = kind, level = LEVEL, weights = data$.w))
    }
    emit("confidence_lower", bounds("confidence")[, "lwr"], 11)
    emit("confidence_upper", bounds("confidence")[, "upr"], 11)
    rows("prediction_lower", bounds("prediction")[present, "lwr"])
    rows("prediction_upper", bounds("prediction")[present, "upr"])
}

case <- function(name, file, y, x, categories = c(), squared = c(), intercept = TRUE,
                 weighted = FALSE) {
    separator <- if (startsWith(file, "wine")) ";" else ","
    all <- read.csv(file.path(Sys.getenv("LINREG_DATA_DIR"), file), sep = separator,
                    na.strings = c("NA", ""))
    place <- function(names) match(names, names(all)) - 1
    data <- na.omit(all[c(y, x)])
    cat("case", name, file, +intercept, +weighted, length(x), length(y), place(y), fill = 1e6)
    inputs <- names(data)[-seq_along(y)]
    formula <- if (intercept) "1" else "0"
    for (j in seq_along(x)) {
        if (x[j] %in% categories) data[[inputs[j]]] <- factor(data[[inputs[j]]])
        levels <- levels(data[[inputs[j]]])
        cat(c(x[j], place(x[j]), 1 + x[j] %in% squared, length(levels), levels), fill = 1e6)
        formula <- c(formula, inputs[j], if (x[j] %in% squared) sprintf("I(%s^2)", inputs[j]))
    }
    data$.w <- if (weighted) (seq_len(nrow(data)) - 1) %% 4 / 10 else 1
    present <- data$.w > 0
    for (target in y) {
        fit <- lm(reformulate(formula, target), data[present, ], weights = .w)
        fit$residuals <- refined_residuals(fit, data[present, target])
        emit_overall(fit)
        emit_terms(fit, data[present, target], data$.w[present], intercept)
        emit_rows(fit, data, present)
    }
}

invisible(Sys.setlocale("LC_COLLATE", "C"))
cat("#", R.version.string, "with sandwich", format(packageVersion("sandwich")), fill = 1e6)

mother <- c("age", "lwt", "smoke", "ftv", "race")
case("birthwt", "birthwt/birthwt.csv", "bwt", mother, "race")
case("birthwt_weighted_origin", "birthwt/birthwt.csv", "bwt", mother, "race", intercept = FALSE,
     weighted = TRUE)

chemistry <- c("fixed.acidity", "volatile.acidity", "citric.acid", "residual.sugar", "chlorides",
               "free.sulfur.dioxide", "total.sulfur.dioxide", "density", "pH", "sulphates")
case("wine", "wine/winequality-red.csv", "quality", c(chemistry, "alcohol"))
case("wine_weighted_targets", "wine/winequality-red.csv", c("quality", "alcohol"), chemistry,
     weighted = TRUE)

# The living area is the sum of the three areas after it.
house <- c("area", "X1st.Flr.SF", "X2nd.Flr.SF", "Low.Qual.Fin.SF", "Lot.Area", "Lot.Frontage",
           "Overall.Qual", "Year.Built", "Garage.Cars", "Bldg.Type", "House.Style", "Central.Air")
case("ames_dependent", "housing/ames.csv", "price", house, house[10:12], "Year.Built")
case("ames_weighted", "housing/ames.csv", "price", house[-1], house[10:12], weighted = TRUE)

bird <- c("species", "island", "bill_length_mm", "bill_depth_mm", "flipper_length_mm", "sex", "year")
kinds <- c("species", "island", "sex")
case("penguins", "tables/penguins.csv", "body_mass_g", bird, kinds)
case("penguins_dependent_origin", "tables/penguins.csv", "body_mass_g", c(bird[1:6], "island"),
     kinds, intercept = FALSE, weighted = TRUE)
