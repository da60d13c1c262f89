# frozen_string_literal: true

require_relative 'test_helper'

class GroupsTest < Minitest::Test
  def setup
    @groups = Leasehold::Groups.new
    @running = Array.new(Leasehold::Groups::MAX_RUNNING) { Leasehold::Groups::Member.new('k') }
    @running.each { |member| assert @groups.join(member, far), 'it joined a group that had set off' }
  end

  def test_members_get_the_answer_of_a_leader_who_set_off_after_they_came
    leader, leading = arrive
    member, following = arrive
    @running.each { |earlier| @groups.leave(earlier, 'older') }
    assert leading.value
    @groups.leave(leader, 'newer')
    assert_equal [false, 'newer'], [following.value, member.bytes]
    @groups.leave(member, nil)
    assert_empty @groups
  end

  def test_a_leader_who_is_killed_strands_nobody
    leader, leading = arrive
    member, following = arrive
    leading.kill.join
    @groups.leave(leader, nil)
    assert_equal [false, nil], [following.value, member.bytes]
  end

  private

  def far = Leasehold::TimeSpan.now + 20

  def arrive
    member = Leasehold::Groups::Member.new('k')
    thread = Thread.new { @groups.join(member, far) }
    Thread.pass until thread.stop?
    [member, thread]
  end
end
