#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <string>
#include <vector>

#include "advice/advice.h"
#include "base/scratch_folder.h"
#include "cache/scene.h"
#include "server/config/policy_file.h"

namespace leasehold::advice {

using namespace std::chrono_literals;
using fake::Actor;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// A cache, the things that applications do to it, and an operator who follows its advice.
class Advised : public fake::Scene {
 protected:
  Evidence evidence() {
    return {.servers = {"cache:11211"},
            .policies = *server.cache().policies(),
            .has_policy_file = true,
            .hits = counted(Counter::get_hits),
            .misses = counted(Counter::get_misses),
            .traffic = server.cache().traffic()};
  }
  Advice advice() { return advise(evidence()); }
  Verdict worst() { return advice().verdicts.front(); }

  std::vector<std::string> titles() {
    std::vector<std::string> titles;
    for (const Verdict& verdict : advice().verdicts) titles.push_back(verdict.title);
    return titles;
  }

  // As the server reads it.
  static Policies parsed(const std::string& file) {
    const ScratchFolder folder;
    folder.write("policy.toml", file);
    return server::load_policies(folder / "policy.toml", {});
  }
  void use_file(const std::string& file) { server.cache().set_policies(parsed(file)); }
  void follow_advice() { use_file(advice().policy); }
  Policy advised_for(const std::string& key) { return parsed(advice().policy).of(key); }

  static void put(Actor& actor, const std::string& key, Op op = Op::set) {
    actor.send({.op = op, .key = key, .value = "0"});
  }

  void load(const std::string& key) {
    writer.remove(key);
    ana.get(key);
    pass(20ms);
    put(ana, key);
  }

  void stale_set(const std::string& key, Actor& reader, Actor& filler) {
    writer.remove(key);
    reader.get(key);
    pass(10ms);
    writer.remove(key);
    pass(10ms);
    put(filler, key);
  }
  void stale_set(const std::string& key) { stale_set(key, ana, ana); }

  void herd(const std::string& key, int size, Duration load_time = 20ms) {
    std::deque<Actor> readers;
    load(key);
    writer.remove(key);
    while (std::ssize(readers) < size) readers.emplace_back(server).get(key);
    pass(load_time);
    for (Actor& reader : readers) {
      if (reader.answer() == "miss") put(reader, key);
    }
  }

  // Ana and Ben race to begin the count.
  void count(const std::string& key) {
    for (Actor* actor : {&ana, &ben}) actor->get(key);
    for (Actor* actor : {&ana, &ben}) {
      put(*actor, key);
      actor->send({.op = Op::increment, .key = key});
    }
  }

  Actor first_of_pool{server, "web"};
  Actor second_of_pool{server, "web"};
};

}  // namespace leasehold::advice
