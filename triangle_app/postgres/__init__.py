"""Django's Postgres backend, made fit for idle connections and for poolers."""
