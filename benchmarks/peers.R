# Rscript peers.R PACKAGE SETTING DATA.csv KIND: prints RESULT, the CPU seconds spent learning, and an edge a line.
# KIND is "levels" or "numbers". Numbers are normal scores already.
args <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(args[1], character.only = TRUE))
setting <- args[2]
data <- read.csv(args[3], check.names = FALSE)
p <- ncol(data)
set.seed(1)

edges_of <- function(linked) matrix(names(data)[which(linked & upper.tri(linked), arr.ind = TRUE)], ncol = 2)

if (args[1] == "bnlearn") {
  if (args[4] == "levels") data[] <- lapply(data, factor) else data[is.na(data)] <- 0
  words <- strsplit(setting, " ")[[1]]
  score <- paste0(words[2], if (args[4] == "levels") "" else "-g")
  learn <- function() arcs(moral(get(words[1])(data, score = score)))
} else {
  S <- cor(data, use = "pairwise.complete.obs")
  n <- round(median(crossprod(!is.na(data))))
  mpl <- function(density, iterations) {
    fit <- bdgraph.mpl(S * n, n = n, algorithm = "rjmcmc", iter = iterations, g.prior = density, cores = 1, verbose = FALSE)
    edges_of(plinks(fit) > 0.5)
  }
  learn <- switch(setting,
    "EBICglasso" = function() edges_of(EBICglasso(S, n, verbose = FALSE) != 0),
    "EBICglasso, thresholded" = function() edges_of(EBICglasso(S, n, threshold = TRUE, verbose = FALSE) != 0),
    "ggmModSelect" = function() edges_of(ggmModSelect(S, n, verbose = FALSE)$graph != 0),
    "prior 1/2" = function() mpl(0.5, max(3e5, 40 * p^2)),
    "prior 1/5" = function() mpl(0.2, max(3e5, 40 * p^2)),
    "prior 3/p" = function() mpl(3 / p, max(3e5, 10 * p^2))
  )
}
seconds <- system.time(edges <- learn())
cat("RESULT", sum(seconds[1:2]), paste(edges[, 1], edges[, 2], sep = ","), sep = "\n")
