# frozen_string_literal: true

require_relative 'test_helper'

class UndeliveredTest < StoreTest
  def setup
    super
    @direct = @cache
    @cache = store(url: relay.url, retry_pause: 0)
  end

  def test_every_failed_overwrite_is_kept_and_replayed
    keys = %w[delete multi1 multi2 write many1 many2 forced page:1]
    @direct.write_multi((keys + ['other']).index_with('v1'))
    relay.broken do
      @cache.delete('delete')
      raising { @cache.delete_multi(%w[multi1 multi2]) }
      @cache.write('write', 'v2')
      @cache.write_multi({ 'many1' => 'v2', 'many2' => 'v2' }, expires_in: 60)
      assert_equal ['v2', :fallback], read('forced', 'v2', force: true)
      raising { @cache.delete_matched('page:*') }
      @cache.write('other', 'v2', unless_exist: true)
      @cache.increment('other')
    end
    assert_equal({ relay.address => { count: 8, overflowed: false } }, @cache.undelivered)
    assert_equal({ 'other' => 'v1' }, @cache.read_multi(*keys, 'other'))
    assert_equal 0, queued
  end

  def test_every_use_of_the_server_replays_first_whichever_store_failed
    other = store(url: relay.url)
    { -> { other.read('k', raw: true) } => nil, -> { other.exist?('k', raw: true) } => false,
      -> { other.read_multi('k', raw: true) } => {}, -> { other.increment('k') } => 1,
      -> { other.fetch('k', raw: true) { 'new' } } => 'new',
      -> { other.fetch_multi('j', 'k', raw: true) { 'new' }['k'] } => 'new',
      -> { other.write('k', 'new') && other.read('k') } => 'new',
      -> { other.write('k', 'mine', unless_exist: true) && @direct.read('k') } => 'mine' }.each do |use, expected|
      @direct.write('k', 7, raw: true)
      relay.broken { @cache.delete('k') }
      assert_equal [1, expected, 0], [queued, use.call, queued]
    end
  end

  def test_a_dead_server_does_not_keep_deletes_from_the_others
    cache = store(url: [relay.url, URLS.last])
    keys = Array.new(40) { |number| "k#{number}" }
    cache.write_multi(keys.index_with('v1'))
    behind_relay = @direct.read_multi(*keys).size
    relay.broken { raising { cache.delete_multi(keys.dup) } }
    assert_empty store(url: URLS.last).read_multi(*keys)
    assert_equal([behind_relay, 0], cache.undelivered.values.map { |queue| queue[:count] })
  end

  def test_a_dead_server_costs_a_batch_one_report_and_only_its_own_keys
    cache = store(url: [relay.url, URLS.last], retry_pause: 0)
    keys = Array.new(60) { |number| "k#{number}" }
    cache.fetch_multi(*keys) { 'v1' }
    behind_relay = @direct.read_multi(*keys).keys
    values = relay.broken { cache.fetch_multi(*keys) { 'v2' } }
    assert_equal(behind_relay, keys.select { |key| values[key] == 'v2' })
    assert_equal 1, @reported.size
  end

  def test_an_error_handler_may_use_the_cache
    seen = []
    cache = store(url: relay.url, error_handler: ->(**) { seen << @direct.read('flag') })
    @direct.write('flag', 'v')
    relay.broken { cache.delete('k') }
    assert_equal ['v'], seen
  end

  def test_an_invalidation_that_is_refused_for_good_does_not_block_the_rest
    @direct.write('k', 'v1')
    Leasehold::SharedState.for(relay.address).backlog.keep([Leasehold::Invalidation.new('', prefix: true)], 9)
    relay.broken { @cache.delete('k') }
    assert_equal ['v2', :loaded], read('k', 'v2')
    assert_match(/dropped.*prefix is empty/, @reported.last.message)
    assert_equal 0, queued
  end

  def test_a_replay_keeps_the_embargo
    relay.broken do
      refute @cache.invalidate('k', embargo: 60)
      @cache.delete('k')
    end
    read('k', 'from a replica')
    refute @direct.exist?('k')
  end

  def test_a_released_lock_is_an_ordinary_key_again
    @cache.write('k', 'mine', unless_exist: true)
    relay.broken { @cache.delete('k') }
    assert_equal 0, queued
    eventually { @cache.delete('k') }
    relay.broken { @cache.delete('k') }
    assert_equal 1, queued
  end

  def test_a_failed_server_is_left_alone_for_the_pause
    cache = store(url: relay.url, retry_pause: 600)
    relay.broken { read('k', 'v', cache:) }
    accepted = relay.accepted
    assert_equal ['v', :fallback], read('k', 'v', cache:)
    assert_equal accepted, relay.accepted
    assert_instance_of Leasehold::Unavailable, @reported.last
  end

  def test_connections_that_died_while_idle_are_no_failure
    2.times do |key|
      holder = holding(key, cache: @direct)
      waiter = parked { read(key, 'again') }
      holder.give('v')
      assert_equal ['v', :waited], waiter.value
      relay.cut
    end
    assert_empty @reported
  end

  def test_only_the_named_server_recovers
    cache = store(url: relay.url, max_undelivered: 1, retry_pause: 0)
    relay.broken { %w[a b].each { |key| cache.delete(key) } }
    assert_raises(ArgumentError) { cache.recovered('elsewhere:1/0') }
    assert_equal ['v', :fallback], read('b', 'v', cache:)
    cache.recovered(relay.address)
    assert_equal ['v', :loaded], read('b', 'v', cache:)
  end

  private

  def queued = @cache.undelivered.dig(relay.address, :count)

  # The stock store raises some failures and reports others, by its version.
  def raising
    before = @reported.size
    yield
    assert_operator @reported.size, :>, before
  rescue Redis::BaseConnectionError
    pass
  end
end
