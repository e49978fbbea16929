# The image's own configuration. A file that is mounted over it needs these two lines too.
listen: 0.0.0.0:8080
data_dir: /var/lib/kastellan
