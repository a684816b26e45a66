"""The pairwise model: any undirected graph, scored by regressing each variable on its neighbours.

`score` and `prior` say what is sampled, `moves` and `walk` how a graph changes, and `pilot` fixes all that the chains
share. `chain` and `sampler` run the schedule and make the estimates.
"""
