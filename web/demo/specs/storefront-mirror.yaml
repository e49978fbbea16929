# Stage gets the shop's real traffic, for load tests and for trying new releases.
clusters: [stage]

streams:
  - name: storefront-to-stage
    source: prod
    pattern: 'storefront\..*' # later topics join by themselves
    prefix: prod.
    max-bytes-per-second: 5000000
    groups: [storefront.recommendations] # its offsets are kept up on stage
    labels: {owner: storefront}
