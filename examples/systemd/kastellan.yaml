# /etc/kastellan/kastellan.yaml. Clusters can be listed here, or added in the browser.
listen: 127.0.0.1:8080
data_dir: /var/lib/kastellan
