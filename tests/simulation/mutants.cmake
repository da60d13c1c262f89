# The simulation must notice each of these broken rules. If the text to replace is no longer in the
# source, nothing is broken, nothing is noticed, and the test fails.

function(mutant name file right wrong)
  set(original ${PROJECT_SOURCE_DIR}/src/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} text)
  string(REPLACE "${right}" "${wrong}" text "${text}")
  set(broken ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${broken} CONTENT "${text}" @ONLY)

  # The whole room, so that the linker has no need of the sound one.
  cmake_path(GET original PARENT_PATH room)
  file(GLOB sources CONFIGURE_DEPENDS ${room}/*.cpp)
  list(REMOVE_ITEM sources ${original})
  add_executable(mutant_${name} ${broken} ${sources})
  leasehold_configure(mutant_${name})
  target_compile_options(mutant_${name} PRIVATE -O0 -w)
  target_link_libraries(mutant_${name} PRIVATE simulation)
  add_test(NAME mutant_${name} COMMAND mutant_${name} 1 3000000)
  set_tests_properties(mutant_${name} PROPERTIES PASS_REGULAR_EXPRESSION "Replay it with")
endfunction()

mutant(delete_voids_no_lease cache/removals.cpp "shard_.leases.overtake(" "if (false) shard_.leases.overtake(")
mutant(hand_off_to_everyone cache/fills.cpp "verdict.overtaken_tick" "lease::kEveryone")
mutant(hand_off_to_no_one lease/leases.cpp "verdict.overtaken_tick = lease->overtaken_tick" "")
mutant(floor_ignored lease/leases.cpp "version < lease->floor" "false")
mutant(floor_forgotten lease/fences.cpp "forgotten.stands(now)" "false")
mutant(prefix_spares_leases lease/leases.cpp "entry.key().text.starts_with(prefix)" "prefix.empty()")
mutant(stale_age_renewed lease/leases.cpp "verdict.overtaken_at = lease->overtaken_at" "verdict.overtaken_at = now")
mutant(forgotten_miss_trusted lease/guard.cpp "slot_invalidated_since(miss.hash, miss.at)" "false")
mutant(pooled_never_suspects lease/guard.cpp "now < loading_until" "false")
