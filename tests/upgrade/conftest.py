from cluster.conftest import adapters as adapters
from cluster.conftest import cluster as cluster
from cluster.conftest import lab as lab
