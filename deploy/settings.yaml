# What the compose stack starts with. It is mounted read-only, so the admin page saves to the database alone.
retrieval:
  engine: elasticsearch
retrieval-es:
  url: http://search:9200
