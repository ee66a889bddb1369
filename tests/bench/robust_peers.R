# Times one of the peers of robust.c, at its default settings.
#
#     Rscript robust_peers.R rlm|bisquare|fn|pfn FILE
#
# FILE holds doubles: the rows, the columns, y, and x by rows. It is overwritten with the least
# seconds of up to three fits, the intercept and the coefficients.
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
if (!requireNamespace(if (peer %in% c("fn", "pfn")) "quantreg" else "MASS", quietly = TRUE))
    quit(status = 1)

input <- file(arguments[2], "rb")
size <- readBin(input, "double", 2)
y <- readBin(input, "double", size[1])
x <- cbind(1, matrix(readBin(input, "double", prod(size)), size[1], byrow = TRUE))
close(input)

fit <- switch(peer,
    rlm = function() MASS::rlm(x, y),
    bisquare = function() MASS::rlm(x, y, psi = MASS::psi.bisquare),
    function() suppressWarnings(quantreg::rq.fit(x, y, method = peer))
)
set.seed(1)
seconds <- c()
while (length(seconds) < 3 && all(seconds < 3))
    seconds <- c(seconds, system.time(terms <- fit()$coefficients)[["elapsed"]])
writeBin(unname(c(min(seconds), terms)), arguments[2])
