# Writes formulas.txt, which test_formulas.c reads:  Rscript formulas.R > formulas.txt
#
# First comes a made-up table, a row a line. Then each formula has a line with its text, a line with
# its rank, residual sum of squares and first three fitted values, and a line for each column of
# model.matrix(): its name, two sums that stand for its cells, and lm()'s coefficient and error.
set.seed(15)
n <- 120
d <- data.frame(
  a = round(rnorm(n, 1), 2), b = round(rexp(n) + 0.1, 2), `c d` = round(runif(n, -3, 3), 1),
  f = factor(sample(rep(c("no", "yes"), n / 2))),
  g = factor(sample(rep(c("L", "M", "H"), n / 3)), c("L", "M", "H")),
  h = factor(sample(rep(c("p", "q"), n / 2))),
  k = sample(rep(c(10, -2, 7, 1990), n / 4)), check.names = FALSE)
d$y <- round(with(d, a * b + as.integer(g) * (f == "yes") + k %% 3 + rnorm(n)), 3)

formulas <- c(
  "a", "1", "a + b", "b + a", ".", ". - k", ". - g - `c d` + log(b)", "0 + a", "a - 1", "-1 + g",
  "0 + a + g + f", "a + 0 + 1", "a - (0)", "a:b", "a * b", "b:a + a", "f * g", "g:f", "0 + f:g",
  "f + f:g", "g + f:g", "a:g", "a + a:g", "g + g:a", "0 + a:g", "0 + a * g", "0 + a + a:g + f",
  "f * g * h", "f * g * h - f:g:h", "f * g * h - f:g", "f:g + f:h", "f:g + g:h + f:h", "f:g:h + h",
  "(a + b + f)^2", "(a + f + g + h)^3", "(f + g)^5", "(a:b + f + g)^2", "(a + b):(f + g)",
  "(a + b) * (f + g) - b", "(. - k - `c d`)^2", "a * a + a:a", "a + b - a + a", "a + b + -b",
  "log(b) + sqrt(b) + b", "log(b) * g", "sqrt(b):log(b):f", "a + I(a^2) + I(a^3)",
  "I(a^2):I(b^3) + I(b)", "(a + I(a^2)) * f", "factor(k)", "0 + factor(k) + a", "factor(k) * f",
  "a:factor(k) + k", "factor(g) + `c d`:factor(f)", "`c d` * `a`", "g:a + .", "h + (f + (g:(a + b)))",
  "a + f + g - (f + b)")

# R writes "gM:a", and the library "g[M]:a".
rename <- function(name) {
  pieces <- strsplit(name, ":", fixed = TRUE)[[1]]
  pieces <- sub("^(factor\\(.\\)|[fgh])(-?[0-9]+|no|yes|[LMHpq])$", "\\1[\\2]", pieces)
  gsub("`", "", paste(pieces, collapse = ":"))
}
number <- function(x) ifelse(is.na(x), "nan", sprintf("%.17g", x))

cells <- sapply(d, function(column) if (is.factor(column)) as.integer(column) - 1 else column)
write.table(cells, quote = FALSE, row.names = FALSE, col.names = FALSE)
for (text in formulas) {
  fit <- lm(as.formula(paste("y ~", text)), d)
  x <- model.matrix(fit)
  errors <- sqrt(diag(vcov(fit)))
  cat(text, "\n", sep = "")
  cat(ncol(x), fit$rank, number(c(deviance(fit), fitted(fit)[1:3])), fill = 1000)
  for (j in seq_len(ncol(x)))
    cat(rename(colnames(x)[j]), "\t", paste(number(c(
      sum(x[, j] * sqrt(1:n)), sum(x[, j]^2 / 1:n), coef(fit)[j], errors[j])), collapse = " "),
      "\n", sep = "")
}
