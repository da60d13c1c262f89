# The simulation must notice each of these broken rules. If the text to replace is no longer in the
# source, nothing is broken, nothing is noticed, and the test fails.

# A copy of a folder in which nothing is inlined, so that a mutant can replace any of its functions.
function(add_unoptimised folder)
  if(TARGET unoptimised_${folder})
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  add_library(unoptimised_${folder} OBJECT ${sources})
  leasehold_configure(unoptimised_${folder})
  target_compile_options(unoptimised_${folder} PRIVATE -O0)
  target_link_libraries(unoptimised_${folder} PRIVATE leasehold_${folder})
endfunction()

# mutant(NAME FILE right wrong [right wrong]...) must fail with a message that matches caught_by.
function(mutant name file)
  set(original ${PROJECT_SOURCE_DIR}/src/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} text)
  math(EXPR last "${ARGC} - 1")
  foreach(wrong RANGE 3 ${last} 2)
    math(EXPR right "${wrong} - 1")
    string(REPLACE "${ARGV${right}}" "${ARGV${wrong}}" text "${text}")
  endforeach()
  set(broken ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${broken} CONTENT "${text}" @ONLY)

  # The linker takes each function from the broken file, which comes first, or else from the folder.
  cmake_path(GET file PARENT_PATH folder)
  add_unoptimised(${folder})
  add_executable(mutant_${name} ${broken})
  leasehold_configure(mutant_${name})
  target_compile_options(mutant_${name} PRIVATE -O0 -w -fno-access-control)
  target_link_libraries(mutant_${name} PRIVATE simulation unoptimised_${folder})
  target_link_options(mutant_${name} PRIVATE LINKER:--allow-multiple-definition)
  add_test(NAME mutant_${name} COMMAND mutant_${name} 1 3000000)
  set_tests_properties(mutant_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${caught_by}")
endfunction()

# Rules that keep values fresh.
set(caught_by "was served|stale value|starved")
mutant(delete_voids_no_lease cache/writing.cpp "call.shard.leases.overtake(call.key, lease::Cause::invalidation, context)" "")
mutant(hand_off_to_everyone cache/fills.cpp "redemption.overtaken_tick" "lease::kEveryone")
mutant(hand_off_to_no_one lease/leases.cpp "redemption.overtaken_tick = lease->overtaken_tick" "")
mutant(floor_ignored lease/leases.cpp "version < lease->floor" "false")
mutant(floor_forgotten lease/fences.cpp "widened_.raise(key, fence, policies, now)" "")
mutant(prefix_spares_leases lease/leases.cpp "!bulk_.any_after(entry.judged_tick)" "entry.judged_tick >= bulk_.flush_tick(0)")
mutant(prefix_dropped_early lease/watermarks.cpp "oldest->tick > swept_tick" "false")
mutant(stale_age_renewed lease/leases.cpp "redemption.overtaken_at = lease->overtaken_at" "redemption.overtaken_at = now")
mutant(forgotten_miss_trusted lease/guard.cpp "approximate_misses_.may_be_overtaken(key, now)" "false")
mutant(pooled_never_suspects lease/guard.cpp "first >= loading_until" "true")
mutant(touch_lifts_guard_ttl cache/reading.cpp "std::min(expires_at, attributes.expiry_limit)" "expires_at")
mutant(flush_spares_mixed_shards cache/items.cpp "store_.flush(database, tick, now)" "")
mutant(msetnx_unguarded cache/writes.cpp "admit_add(call, spent, Visibility::current)" "call.find().current() ? std::nullopt : std::optional{Verdict::fill}")
mutant(strict_holds_nothing lease/peer_counts.cpp "held || " "")
mutant(key_not_repeated cache/writing.cpp "call.policy().repeats_invalidations()" "false")
mutant(prefix_not_repeated lease/watermarks.cpp "!with_repeats || !has_repeats()" "true")
mutant(stall_ignored cache/bulk_invalidation.cpp "shard->flush(database, by, context)" "")

# Ways to stay fresh at the cost of other keys.
set(caught_by "a bystander")
mutant(prefixes_merge lease/watermarks.cpp "table.add(prefix," "table.add(size() < 200 ? prefix : marks_.hasher_(prefix.text.substr(0, 1)),")
mutant(repeat_takes_locks cache/writes.cpp "Origin::plain : Origin::claim" "Origin::plain : Origin::plain")
mutant(late_set_evicts_counter cache/writes.cpp "verdict >= Verdict::unproven" "false")
mutant(every_cold_key_parks lease/fill_history.cpp "return filled >=" "return true || filled >=")
mutant(shapes_end_at_a_colon model/group.cpp "if (!lead.empty()) write_word(lead)" "")
mutant(patterns_never_match model/policy.cpp "rules_[pattern].matches(key)" "false")
mutant(flush_crosses_databases cache/items.cpp "store_.holds_only(database)" "true")
mutant(floors_cross_groups lease/widened_fences.cpp "group.covers(key)" "true")
mutant(any_forgotten_miss_counts lease/guard.cpp "pair_hash(key.hash, call.caller), call.now.at)" "0, call.now.at) || call.now.at < approximate_misses_.until()"
  "approximate_misses_.may_be_overtaken(key, now)" "now < approximate_misses_.until()")
mutant(suspicion_by_slot lease/guard.cpp "suspicions_.add(hash," "suspicions_.add(hash % 128,"
  "suspicions_.overtake(key.hash," "suspicions_.overtake(key.hash % 128,"
  "suspicions_.overtake(hash," "suspicions_.overtake(hash % 128,"
  "suspicions_.may_be_overtaken(key," "suspicions_.may_be_overtaken({key.text, key.hash % 128},")
