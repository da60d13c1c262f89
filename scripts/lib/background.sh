# shellcheck shell=bash
# Runs commands one after another in the background, on the processor time that the foreground
# leaves idle. A queued command must not install packages, keep time, or write where another reads.

queued_commands=()
queued_ids=()
awaited=0
queue_logs=$(mktemp -d)

# queue COMMAND... starts it once the one before has ended. It may be a function.
queue() {
  local previous=${queued_ids[*]: -1} log=$queue_logs/${#queued_ids[@]}
  set -m # A process group of its own, so that its children can be ended with it.
  (
    set -e
    [[ -z $previous ]] || tail --pid="$previous" --follow /dev/null
    chrt --idle --pid 0 "$BASHPID"
    "$@"
    touch "$log.passed"
  ) </dev/null >"$log" 2>&1 &
  set +m
  queued_commands+=("$*")
  queued_ids+=($!)
}

# await [COMMAND...] waits for the queue up to that command, or for all of it, and prints the output.
# It fails at the first command that failed.
await() {
  local command log
  while ((awaited < ${#queued_ids[@]})); do
    command=${queued_commands[awaited]} log=$queue_logs/$awaited
    wait "${queued_ids[awaited++]}" || true # The shell may forget a status once its id is reused.
    cat "$log"
    if [[ ! -f $log.passed ]]; then
      echo "Failed in the background: $command" >&2
      return 1
    fi
    [[ $command != "$*" ]] || break
  done
}

abandon_queue() {
  local id
  for id in $(jobs -pr); do kill -- "-$id" 2>/dev/null || true; done
  rm -r "$queue_logs"
}
trap abandon_queue EXIT
