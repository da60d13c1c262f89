AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false

Metrics/AbcSize:
  Max: 25
  Exclude: ['test/**/*']

Metrics/ClassLength:
  Max: 135
  Exclude: ['test/**/*']

Metrics/CyclomaticComplexity:
  Max: 10

Metrics/PerceivedComplexity:
  Max: 10

Metrics/MethodLength:
  Max: 15
  Exclude: ['test/**/*']

# It takes a cache's fetch for a Hash's.
Style/RedundantFetchBlock:
  Enabled: false

Style/Documentation:
  Exclude: ['test/**/*']

# Ruby 3.3.0 cannot forward an anonymous block from inside another.
Naming/BlockForwarding:
  Enabled: false
