# frozen_string_literal: true

require_relative 'lib/leasehold/version'

Gem::Specification.new do |spec|
  spec.name = 'leasehold'
  spec.version = Leasehold::VERSION
  spec.summary = 'A Rails cache store whose fetch takes leases from a Leasehold server'
  spec.authors = ['Leasehold'] # RubyGems builds nothing without one.
  spec.files = Dir['lib/**/*.rb', 'sig/**/*.rbs', 'README.md', base: __dir__]
  spec.required_ruby_version = '>= 3.1'
  spec.metadata['rubygems_mfa_required'] = 'true'

  spec.add_dependency 'activesupport', '>= 6.1', '< 8.2'
  spec.add_dependency 'connection_pool', '>= 2.2.5', '< 4'
  spec.add_dependency 'redis', '>= 4.8', '< 6'
end
