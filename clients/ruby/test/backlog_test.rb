# frozen_string_literal: true

require_relative 'test_helper'

class BacklogTest < Minitest::Test
  def setup
    @backlog = Leasehold::Backlog.new
  end

  def test_what_is_kept_again_during_a_replay_stays
    keep('a', 'b')
    @backlog.replay { keep('a') }
    assert_equal [[%w[DEL a]]], replayed
    assert_empty @backlog
  end

  def test_a_long_queue_goes_in_parts
    keep(*(0..Leasehold::Backlog::PIPELINE).map(&:to_s))
    assert_equal [Leasehold::Backlog::PIPELINE, 1], replayed.map(&:size)
  end

  def test_those_who_queued_behind_a_failed_replay_fail_with_it
    keep('a')
    follower = nil
    assert_raises(Redis::TimeoutError) do
      @backlog.replay do
        follower = Thread.new { assert_raises(Leasehold::Unavailable) { @backlog.replay { flunk } } }
        Thread.pass until follower.stop?
        raise Redis::TimeoutError
      end
    end
    follower.join
    assert_equal [[%w[DEL a]]], replayed
  end

  def test_a_capacity_of_zero_keeps_nothing_and_never_overflows
    @backlog.keep([Leasehold::Invalidation.new('a')], 0)
    assert_equal [0, false], [@backlog.size, @backlog.overflowed?]
  end

  def test_the_record_of_locks_is_bounded
    (0..Leasehold::Backlog::LOCKS).each { |number| @backlog.locks[number.to_s] = true }
    keep('0', '1')
    assert_equal [[%w[DEL 0]]], replayed
  end

  private

  def keep(*keys) = @backlog.keep(keys.map { |key| Leasehold::Invalidation.new(key) }, 1000)

  def replayed = [].tap { |parts| @backlog.replay { |part| parts << part.map(&:command) } }
end
