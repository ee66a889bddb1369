# The figures of the version 2 and 3 files in tests/fixtures, for tests/unit/test_file_fixtures.c.
# Rscript files.R > files.txt
i <- 0:23
d <- data.frame(year = 2000 + (7 * i) %% 11, z = (5 * i) %% 9, firm = i %% 4,
                shop = 2 * (i %% 4 %/% 2) + (i %/% 4) %% 2, region = i %% 5, w = 1 + i %% 3)
d$t <- d$year - 2000
d$y <- (7 * i^2) %% 13 / 4 + d$t^2 / 8 + d$firm
gaps <- d
gaps$z[i == 5] <- NA
show <- function(name, values) cat(name, sprintf("%.15g", values), "\n")

# year + I(year^2) + z | firm + shop, clustered by region. The powers are those of t, turned back.
fit <- lm(y ~ t + I(t^2) + z + factor(firm) + factor(shop), gaps, weights = w)
back <- rbind(c(1, -4000, 0), c(0, 1, 0), c(0, 0, 1))
covariance <- sandwich::vcovCL(fit, cluster = gaps$region[i != 5], type = "HC1")[2:4, 2:4]
show("panel estimates", back %*% coef(fit)[2:4])
show("panel errors", sqrt(diag(back %*% covariance %*% t(back))))
show("panel prediction", fitted(fit)[2])
show("panel freedom", df.residual(fit))

fit <- MASS::rlm(y ~ t + z, d, acc = 1e-15, maxit = 1000)
show("huber estimates", coef(fit))
show("huber errors", coef(summary(fit))[, 2])

# The coefficients of t and z add up to 1.
fit <- lm(y ~ I(t - z), d, offset = z)
show("equality estimates", c(coef(fit), 1 - coef(fit)[2]))
show("equality errors", coef(summary(fit))[c(1, 2, 2), 2])

# The first 12 rows have decayed by a half. The coefficient of z is at least 1, and ends there.
decay <- ifelse(i < 12, 0.5, 1)
stopifnot(coef(lm(y ~ t + z, gaps, weights = decay))[3] < 1)
show("stream estimates", c(coef(lm(y ~ t, gaps, offset = z, weights = decay)), 1))
show("decayed estimates", coef(lm(y ~ t + z, d, weights = decay)))
show("decayed freedom", sum(decay)^2 / sum(decay^2) - 3)

# Version 3. Each firm has the times 0 to 5.
d$time <- i %/% 4
d$lagged <- c(rep(NA, 4), d$z[1:20])
fit <- lm(y ~ splines::ns(t, 3) + lagged, d[d$time > 0, ])
show("spline estimates", coef(fit))
show("spline errors", coef(summary(fit))[, 2])
show("spline prediction", predict(fit, data.frame(t = 12, lagged = 3)))

# y ~ t | firm[time] + time | z ~ w + region.
effects <- "t + factor(firm) * time + factor(time)"
written <- lm(as.formula(paste("y ~", effects)), d)
held <- model.matrix(written)[, !is.na(coef(written))]
fit <- AER::ivreg(d$y ~ 0 + held + d$z | 0 + held + d$w + d$region)
show("instruments estimates", coef(fit)[c(2, ncol(held) + 1)])
show("instruments errors", coef(summary(fit))[c(2, ncol(held) + 1), 2])
show("instruments weak", summary(fit, diagnostics = TRUE)$diagnostics[1, 3])
show("instruments prediction", fitted(fit)[7])

# Ridge at 10, with the penalty factors 0 and 3.
x <- cbind(1, d$t, d$z)
show("factors estimates", solve(crossprod(x) + diag(c(0, 0, 30)), crossprod(x, d$y)))

fit <- MASS::rlm(y ~ t + z, d, acc = 1e-15, maxit = 1000)
show("sandwich errors", sqrt(diag(sandwich::sandwich(fit))))

show("powers prediction", predict(lm(y ~ t + I(t^2), gaps[i != 5, ]), data.frame(t = 4)))
