# Writes some of R's data sets for tests/unit/test_textbook_data.c, a file for each, with a header:
#
#     Rscript tests/reference/datasets.R tests/reference
#
# cars is from Ezekiel (1930), mtcars from Henderson and Velleman (1981), CigarettesSW from Stock
# and Watson (2007) by way of AER, engel from Koenker and Bassett (1982) by way of quantreg, and
# PetersenCL from Petersen (2009) by way of sandwich.
data(CigarettesSW, package = "AER")
data(engel, package = "quantreg")
data(PetersenCL, package = "sandwich")

put <- function(name, d) {
    path <- file.path(commandArgs(TRUE)[1], paste0("dataset_", name, ".txt"))
    write.table(d, path, quote = FALSE, row.names = FALSE)
}
put("cars", cars)
put("mtcars", mtcars[c("mpg", "cyl", "am")])
put("cigarettes", subset(CigarettesSW, year == 1995, -c(state, year)))
put("engel", engel)

# A jackknife by year needs only each year's normal equations. The years have equal numbers of rows,
# so two points on a year's own line, with its mean and variance of x, stand for its 500 rows.
put("petersen", do.call(rbind, lapply(split(PetersenCL, PetersenCL$year), function(d) {
    x <- mean(d$x) + c(-1, 1) * sqrt(mean((d$x - mean(d$x))^2))
    data.frame(year = d$year[1], x, y = predict(lm(y ~ x, d), data.frame(x)))
})))
