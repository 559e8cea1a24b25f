"""Points in any dimension: density estimates, clustering, convergence and kernel regression."""
