"""One replication: how long it runs, and whether the server keeps up."""
