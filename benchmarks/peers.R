# Rscript peers.R PACKAGE SETTING DATA.csv DENSITY: prints the seconds spent learning, then one undirected edge a line.
args <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(args[1], character.only = TRUE))
data <- read.csv(args[3], check.names = FALSE)
discrete <- all(sapply(data, is.integer))
set.seed(1)
if (args[1] == "bnlearn") {
  if (discrete) data[] <- lapply(data, factor)
  setting <- strsplit(args[2], " ")[[1]]
  score <- paste0(setting[2], if (discrete) "" else "-g")
  seconds <- system.time(fit <- get(setting[1])(data, score = score))[["elapsed"]]
  edges <- arcs(moral(fit))
} else {
  seconds <- system.time(fit <- bdgraph.mpl(
    as.matrix(data), method = if (discrete) "dgm" else "ggm", algorithm = "rjmcmc", iter = as.integer(args[2]),
    g.prior = as.numeric(args[4]), cores = 1, verbose = FALSE
  ))[["elapsed"]]
  edges <- matrix(names(data)[which(plinks(fit) > 0.5, arr.ind = TRUE)], ncol = 2)
}
cat(seconds, paste(edges[, 1], edges[, 2], sep = ","), sep = "\n")
