# frozen_string_literal: true

# Rails' RedisCacheStore. Usage: rails.rb URL

require 'active_support'
require 'active_support/cache'
require 'active_support/core_ext/numeric/time'

def expect(expected, actual)
  raise "expected #{expected.inspect}, got #{actual.inspect}" unless expected == actual
end

# By default the store turns every error into a miss.
def store(**options)
  handler = ->(exception:, **) { abort(exception.full_message) }
  ActiveSupport::Cache.lookup_store(
    :redis_cache_store, url: ARGV[0], timeout: 20, read_timeout: 20, error_handler: handler,
                        **options
  )
end

cache = store(namespace: 'shop', pool_size: 2)
rows = { 'row' => { id: 7 }, 'large' => Random.bytes(300_000), 'long key ' * 200 => nil }
cache.write_multi(rows)
expect rows, cache.read_multi(*rows.keys, 'none')
cache.write_multi({ 'a' => 1, 'b' => 2 }, expires_in: 100)
expect({ 'a' => 1, 'c' => 'C' }, cache.fetch_multi('a', 'c', &:upcase))
expect [false, true], (%w[row new].map { |key| cache.write(key, 1, unless_exist: true) })

expect %w[first first], (%w[first second].map { |text| cache.fetch('page') { text } })
expect 'third', cache.fetch('page', force: true, expires_in: 100, race_condition_ttl: 5) { 'third' }
cache.write('page', 'fourth', version: 4)
expect ['fourth', nil], [cache.read('page', version: 4), cache.read('page', version: 5)]

expect [5, -4], [cache.increment('count', 5, expires_in: 100), cache.decrement('count', 9)]
expect '-4', cache.read('count', raw: true)
expect true, (cache.redis.with { |redis| redis.ttl('shop:count').between?(50, 100) })
cache.write('brief', 'v', raw: true, expires_in: 0.001)
sleep 0.05
expect nil, cache.read('brief', raw: true)

expect [1, 0, false], [cache.delete('new'), cache.delete('new'), cache.exist?('new')]
expect 2, cache.delete_multi(%w[a b none])
views = (1..2500).to_h { |number| ["views/#{number}", number] }
cache.write_multi(views)
cache.delete_matched('views/*')
expect({ 'c' => 'C' }, cache.read_multi('c', *views.keys))

plain = store
plain.write('row', 'outside the namespace')
cache.clear
expect [nil, 'outside the namespace'], [cache.read('row'), plain.read('row')]
plain.clear
puts 'done'
