# Makes a small table of houses, and R's answers to the analyses in tests/examples/fit_csv_analysis.sh.
# In this folder: Rscript fit_csv.R > fit_csv.txt
set.seed(21)
n <- 36
d <- data.frame(area = round(runif(n, 40, 160)), zone = rep(c("east", "north", "west"), 12),
                year = rep(2020:2023, each = 9), sold = as.Date("2020-01-01") + 40 * (1:n),
                pool = rbinom(n, 1, 0.4), w = sample(1:4, n, TRUE))
d$price <- round(exp(11 + 0.01 * d$area + 0.2 * (d$zone == "west") + 0.05 * (d$year - 2020) -
                     0.2 * d$pool + rnorm(n, 0, 0.1)))
write.csv(d, "fit_csv.csv", row.names = FALSE, quote = FALSE)
say <- function(key, values) cat(key, sprintf("%.14g", values), "\n")
errors <- function(covariance) sqrt(diag(covariance))

panel <- lm(log(price) ~ area * zone + factor(year), d)
say("absorbed", c(0, coef(panel)[c(2:4, 8:9)]))
say("absorbed_predictions", exp(fitted(panel)))
say("root", coef(lm(sqrt(price) ~ log(area) + factor(year), d)))
say("weighted", coef(lm(price ~ area + pool, d, weights = w)))
say("degree", coef(lm(price ~ area + I(area^2) + pool, d)))
say("quantile", coef(quantreg::rq(price ~ area, 0.8, d)))
say("huber", coef(MASS::rlm(price ~ area, d, acc = 1e-14, maxit = 500)))
say("nonnegative", c(coef(lm(price ~ area, d)), 0))
say("groups", sapply(split(d, d$zone), function(group) coef(lm(price ~ area, group))))

plain <- lm(price ~ area + zone, d)
say("lower", confint(plain, level = 0.9)[, 1])
say("r2", summary(plain)$r.squared)
say("hc3", errors(sandwich::vcovHC(plain, "HC3")))
say("cluster", errors(sandwich::vcovCL(plain, d$year, type = "HC1")))
say("lags", errors(sandwich::NeweyWest(plain, lag = 2, prewhite = FALSE)))
say("sequential", anova(plain)$"Sum Sq"[1:2])
say("marginal", car::Anova(plain)$"Sum Sq"[1:2])
say("plain_predictions", fitted(plain))
dated <- lm(log(price) ~ area + zone + sold, d)
say("upper", exp(predict(dated, d, interval = "prediction")[, "upr"]))
say("trend_predictions", fitted(lm(price ~ area:year + factor(year), d)))

say("spline", coef(lm(I(price / area) ~ splines::ns(area, 3) + I(zone == "west"), d)))
say("slopes", c(0, coef(lm(price ~ area + zone * as.numeric(sold), d))["area"]))
say("decayed", coef(lm(price ~ area, d, weights = 0.5^((n - 1:n) / 10))))
instrumented <- AER::ivreg(price ~ pool + area | pool + w + year, data = d)
say("instruments", coef(instrumented))
say("instrument_tests", summary(instrumented, diagnostics = TRUE)$diagnostics[, "statistic"])
d$period <- 1:n
DK <- fixest::DK
say("driscoll_kraay", fixest::se(fixest::feols(price ~ area + zone, d, DK(2) ~ period)))
say("jackknife", errors(sandwich::vcovJK(plain, d$year, center = "estimate")))
sums <- lm(price ~ area * zone, d, contrasts = list(zone = "contr.sum"))
say("partial", car::Anova(sums, type = 3)$"Sum Sq"[2:4])
pagan <- lmtest::bptest(plain)$statistic
say("tests", c(car::linearHypothesis(plain, c("zonenorth = 0", "area = 2000"))$F[2], pagan / 3,
               lmtest::bgtest(plain, 2)$statistic / 2))
cat("pagan ", sprintf("%.5g", pagan), "\n", sep = "")
