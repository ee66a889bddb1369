# Writes expressions.txt, which test_expressions_against_r.c reads:
#   Rscript expressions.R > expressions.txt
#
# First comes a made-up panel, a row a line: 96 rows to fit, and 8 to predict, whose numbers lie
# partly outside the range of the others. Then each formula has a line with its text, a line with
# its columns, rank, rows and residual sum of squares and the 8 predictions, and a line for each
# column of model.matrix(): its name, two sums that stand for its cells, and lm()'s coefficient and
# error. fixest gives i(), and a lag is looked up by its unit and time.
library(splines)
set.seed(28)
n <- 96
pick <- function(values) c(sample(rep(values, length.out = n)), rep(values, length.out = 8))
d <- data.frame(
  a = c(round(rnorm(n, 1), 2), -4, -2.5, 0, 0.77, 1.3, 3.9, 5, 8),
  b = c(round(rexp(n) + 0.1, 2), 0.01, 9, 0.5, 0.05, 12, 1, 2.25, 7),
  `c d` = c(round(runif(n, -3, 3), 1), -5, 4, 0, 2.5, -3.5, 1, 6, -1),
  f = factor(pick(c("no", "yes"))), g = factor(pick(c("L", "M", "H")), c("L", "M", "H")),
  k = pick(c(10, -2, 7, 1990)), z = c(pmax(round(rnorm(n), 1), 0), 0, 0.1, 5, 0, 1, 2, 0.3, 4),
  m = c(ifelse(1:n %% 7 == 0, NA, round(rnorm(n), 2)), 1, NA, -4, 0, 2, NA, 5, 0.5),
  unit = c(rep(1:8, each = 12), rep(c(3, 20), each = 4)),
  t = c(rep(c(1:6, 8:13), 8), 15:18, c(1, 2, 4, 5)) * 5 + 1950, check.names = FALSE)
d$y <- round(with(d, 20 + a * b / 2 + as.integer(g) * (f == "yes") + sin(a) + rnorm(n + 8)), 3)
d <- d[c(sample(n), n + 1:8), ]
old <- d[1:n, ]
new <- d[-(1:n), ]

formulas <- c(
  # Left sides and offsets.
  "y ~ a", "y ~ 1", "y ~ . - m", "log(y) ~ a + g", "log(y) ~ . - m - unit", "sqrt(y) ~ a * f",
  "I(y/b) ~ a", "y/b ~ 0 + a", "y - a ~ b", "log(y + 1) - log(b) ~ g", "I(y > 21) ~ a + b",
  "1/y ~ a", "y^2 ~ a", "`c d` ~ a", "abs(`c d`) ~ a", "scale(y) ~ scale(a) + scale(b)",
  "y ~ a + offset(b)", "y ~ offset(b)", "y ~ offset(2 * a) + g + offset(log(b))",
  "y ~ 0 + f + offset(b) + offset(b)", "log(y) ~ a + offset(log(b))", "y ~ offset(m) + a",
  # Arithmetic.
  "y ~ I(a/b)", "y ~ I(a * b)", "y ~ I(a + b)", "y ~ I(a - b) + I(-a)", "y ~ I(a - b - k)",
  "y ~ I(a/b/k)", "y ~ I(a - (b - k))", "y ~ I(-a^2)", "y ~ I((-a)^2)", "y ~ I(b^-1)",
  "y ~ I(b^0.5^2)", "y ~ I(2^a)", "y ~ I(b^a)", "y ~ I(a * -b)", "y ~ I(a + b * k)",
  "y ~ I((a + b)^2)", "y ~ a + I(a^2/100)", "y ~ I(k%%5)", "y ~ I(k%/%3)", "y ~ I(a%%-0.75)",
  "y ~ I(a%/%0.5 * b)", "y ~ I(-k%%4)", "y ~ I(1/b) + I(`c d`^2)", "y ~ I(t - 1985)",
  "y ~ I(a * 0.001 + 2.5)", "y ~ I(a/b):g", "y ~ I(a/b) * f", "y ~ I(a + m)",
  # Functions.
  "y ~ log(b + 1)", "y ~ log(b, 2)", "y ~ log(b, base = 10)", "y ~ log(base = 3, b)",
  "y ~ log2(b) + log1p(z)", "y ~ log10(b) + exp(a)", "y ~ exp(-b/2)", "y ~ sqrt(abs(a))",
  "y ~ sin(2 * pi * t/35) + cos(2 * pi * t/35)", "y ~ floor(a) + ceiling(b)", "y ~ round(`c d`)",
  "y ~ round(a, 1)", "y ~ round(t, -1)", "y ~ round(b, digits = 1)", "y ~ pmin(a, 1) + pmax(a, 1)",
  "y ~ pmax(a - 1, 0)", "y ~ pmin(a, b, z)", "y ~ asinh(k) + sign(a)", "y ~ log(log(b + 1))",
  "y ~ I(log(b)^2) + log(b)", "y ~ pmax(log(z), -2)", "y ~ log(b):sqrt(z)",
  # Truth values.
  "y ~ I(t >= 1985)", "y ~ I(a > 1) * b", "y ~ 0 + I(a <= b)", "y ~ I(k == 7) + I(k != 10)",
  "y ~ I(a < 1 & b < 1)", "y ~ I(a < 0 | b > 1 & z > 0)", "y ~ I(!a > 1)", "y ~ I((a > 1) * b)",
  "y ~ I((a > 1) + (b > 1))", "y ~ as.numeric(a > 1)", "y ~ I(g == \"M\")", "y ~ I(\"no\" != f):a",
  "y ~ I(g %in% c(\"L\", \"H\"))", "y ~ I(k %in% c(7, -2, 5))", "y ~ I(unit %in% 2:4)",
  "y ~ I(!(g %in% c(\"L\", \"X\")) & f == \"yes\")", "y ~ ifelse(a > 1, b, -b)",
  "y ~ ifelse(g == \"L\", 1, ifelse(g == \"M\", a, 2))", "y ~ ifelse(z > 0, log(z), 0)",
  "y ~ ifelse(a > 1, m, 0)", "y ~ ifelse(is.na(m), 0, m) + is.na(m)", "y ~ I(a > 1 | m > 0)",
  "y ~ ifelse(a > 1, b > 1, z > 0)", "y ~ I(factor(k) == \"7\")",
  # Nesting.
  "y ~ g/a", "y ~ f/g", "y ~ f/g/a", "y ~ (f + g)/a", "y ~ g/(a + b)", "y ~ 0 + g/a",
  "y ~ f + g %in% f", "y ~ (a + b) %in% g", "y ~ a * b %in% f", "y ~ f * g/a", "y ~ g/log(b) - 1",
  # Scales and polynomials.
  "y ~ scale(a)", "y ~ scale(a, scale = FALSE) * scale(b)", "y ~ scale(b, center = FALSE)",
  "y ~ scale(a, center = 2)", "y ~ scale(a, center = 1, scale = 4)", "y ~ scale(log(b)):f",
  "y ~ poly(a, 1)", "y ~ poly(a, 2)", "y ~ poly(b, 5)", "y ~ poly(t, 8)", "y ~ poly(k, degree = 2)",
  "y ~ poly(a, 3, raw = TRUE)", "y ~ poly(log(b), 2, raw = T)", "y ~ poly(log(b), 3) + g",
  "y ~ poly(a, 2) * f", "y ~ poly(a, 2):poly(b, 3)", "y ~ g/poly(a, 2)", "y ~ 0 + poly(a, 2) + a:b",
  "y ~ poly(a, 2, coefs = list(alpha = c(1, 0.5), norm2 = c(1, 50, 70, 200)))",
  # Splines.
  "y ~ bs(a)", "y ~ bs(a, 5)", "y ~ bs(b, df = 8)", "y ~ bs(a, degree = 1)", "y ~ bs(a, 4, degree = 1)",
  "y ~ bs(a, df = 5, degree = 2)", "y ~ bs(a, df = 7, degree = 5)", "y ~ bs(a, knots = c(1.5, 0))",
  "y ~ bs(a, knots = c(1, 1))", "y ~ 0 + bs(a, 6, intercept = TRUE)", "y ~ bs(z, 3, degree = 1)",
  "y ~ bs(a, knots = 1, Boundary.knots = c(-5, 9))", "y ~ bs(a, 5, Boundary.knots = c(0, 2))",
  "y ~ bs(log(b), 4) * f", "y ~ bs(t, knots = seq(1970, 2000, 15))", "y ~ ns(a)", "y ~ ns(a, 2)",
  "y ~ ns(a, 3)", "y ~ ns(b, df = 4)", "y ~ ns(a, 12)", "y ~ ns(z, 4)", "y ~ ns(-z, 4)",
  "y ~ ns(t, 3) + g",
  "y ~ ns(a, knots = c(0, 1, 2))", "y ~ 0 + ns(a, 4, intercept = TRUE)",
  "y ~ 0 + ns(b, 2, intercept = TRUE)", "y ~ ns(a, 3, Boundary.knots = c(0, 2.5))",
  "y ~ ns(a, knots = 1, Boundary.knots = c(0, 2))", "log(y) ~ ns(a, 3) * g", "y ~ f:ns(b, 2)",
  "y ~ ns(a, 2):ns(b, 2)", "y ~ ns(a, 2) * bs(b, degree = 2) * z", "y ~ ns(sqrt(b), 3) + poly(a, 2)",
  # Categories.
  "y ~ cut(a, c(-Inf, 0, 1, Inf))", "y ~ cut(b, breaks = c(0, 0.5, 1, 100), right = FALSE)",
  "y ~ cut(z, c(0, 0.5, 1, 10), include.lowest = TRUE)", "y ~ cut(`c d`, 3)",
  "y ~ cut(t, c(1900, 1979, 1981, 2100))",
  "y ~ cut(z, c(0, 1, 5), right = FALSE, include.lowest = TRUE) * a",
  "y ~ cut(a, c(-9, 1, 9), labels = c(\"low\", \"high\"))", "y ~ 0 + cut(k, c(-5, 7, 5000)):f",
  "y ~ factor(k%%5)", "y ~ factor(k/4) + a", "y ~ as.factor(k)", "y ~ factor(a > 1)",
  "y ~ relevel(g, \"H\")", "y ~ relevel(g, ref = \"M\") * a", "y ~ relevel(factor(k), \"7\")",
  "y ~ relevel(factor(k), ref = 3)", "y ~ factor(g, ref = \"M\")", "y ~ factor(k, ref = 1990):a + a",
  "y ~ factor(g, levels = c(\"H\", \"L\", \"M\"))", "y ~ 0 + relevel(g, \"M\")", "y ~ C(g, sum)",
  "y ~ C(g, contr.sum) * C(f, contr.sum)", "y ~ C(g, sum) * a", "y ~ 0 + C(g, sum) + C(f, sum)",
  "y ~ C(g, sum):a", "y ~ C(factor(k), sum) + f", "y ~ f/C(g, sum)", "y ~ factor(k, levels = c(7, 1990, 10, -2))",
  "y ~ i(k, ref = 7)", "y ~ i(g, ref = \"M\") + a", "y ~ i(k, a)", "y ~ i(k, a, ref = -2)",
  "y ~ a + i(k, a, ref = c(-2, 10))", "y ~ i(g, a > 1, \"H\")", "y ~ i(k, 10)",
  # Lags.
  "y ~ lag(a)", "y ~ a + lag(a, 1) + lag(a, 2)", "y ~ lag(y) + g", "diff(y) ~ diff(a)",
  "y ~ diff(log(b), 2)", "y ~ lag(a, -1)", "y ~ lag(diff(a))", "y ~ lag(m) * f",
  "y ~ I(a/lag(b))", "y ~ lag(g == \"M\")", "y ~ lag(a, k = 0)", "y ~ offset(lag(a)) + b")

rows <- old
lag <- function(x, k = 1) x[match(paste(rows$unit, rows$t - 5 * k), paste(rows$unit, rows$t))]
diff <- function(x, k = 1) x - lag(x, k)
factor <- function(x, ..., ref = NULL) {
  made <- base::factor(x, ...)
  if (is.null(ref)) made else relevel(made, as.character(ref))
}
i <- function(f, var = NULL, ref = NULL) {
  if (length(var) == 1) return(i(f, ref = var))
  if (is.null(var)) fixest::i(f, ref = ref) else fixest::i(f, as.numeric(var), ref = ref)
}

# R writes "gM:poly(a, 2)1", and the library "g[M]:poly(a, 2)[1]". A sum-coded feature has its
# level's name, where R has its number.
rename <- function(name, variables, frame) {
  pieces <- character()
  for (v in seq_along(variables)) {
    name <- substring(name, nchar(variables[v]) + 1)
    end <- if (v < length(variables)) regexpr(paste0(":", variables[v + 1]), name, fixed = TRUE)
           else nchar(name) + 1
    choice <- sub("^(TRUE|FALSE)$", "\\L\\1", substring(name, 1, end - 1), perl = TRUE)
    name <- substring(name, end + 1)
    choice <- sub(", Inf]", ",Inf]", choice, fixed = TRUE)
    if (startsWith(variables[v], "i(")) choice <- sub(":.*", "", sub("^[^:]*::", "", choice))
    if (grepl("^C\\(", variables[v]) && grepl("^[1-3]$", choice))
      choice <- levels(frame[[variables[v]]])[as.integer(choice)]
    pieces <- c(pieces, paste0(variables[v], if (nzchar(choice)) paste0("[", choice, "]")))
  }
  gsub("`", "", paste(pieces, collapse = ":"))
}
number <- function(x) ifelse(is.na(x), "nan", sprintf("%.17g", x))

cells <- sapply(d, function(column) if (is.factor(column)) as.integer(column) - 1 else column)
write.table(cells, quote = FALSE, row.names = FALSE, col.names = FALSE, na = "nan")
for (text in formulas) {
  rows <- old
  # R would drop the rows that lack m even where the formula only subtracts it.
  data <- if (grepl(". - m", text, fixed = TRUE)) replace(old, "m", 0) else old
  fit <- suppressWarnings(lm(as.formula(text), data))
  x <- model.matrix(fit)
  errors <- sqrt(diag(vcov(fit)))
  places <- match(rownames(x), rownames(old))
  rows <- new
  # predict() would cut the new rows by their own range, so it is given the breaks of the old.
  if (grepl("cut(`c d`, 3)", text, fixed = TRUE)) {
    ends <- range(old$`c d`)
    breaks <- seq(ends[1], ends[2], length.out = 4) + c(-1, 0, 0, 1) * base::diff(ends) / 1000
    predicted <- (coef(fit)[1] + c(0, coef(fit)[-1]))[as.integer(cut(new$`c d`, breaks))]
  } else {
    predicted <- suppressWarnings(predict(fit, new))
  }
  cat(text, "\n", sep = "")
  cat(ncol(x), fit$rank, nrow(x), number(c(deviance(fit), predicted)), fill = 1000)
  table <- attr(terms(fit), "factors")
  for (j in seq_len(ncol(x))) {
    term <- attr(x, "assign")[j]
    name <- if (term == 0) "(Intercept)"
            else rename(colnames(x)[j], rownames(table)[table[, term] > 0], fit$model)
    cat(name, "\t", paste(number(c(sum(x[, j] * sqrt(places)), sum(x[, j]^2 / places),
                                   coef(fit)[j], errors[j])), collapse = " "), "\n", sep = "")
  }
}
