// What a rewritten kernel writes in its log. src/front/kernel_model/log.cpp reads it.

// An operation's place has a bit for each hazard that it met, and the first work-item that met one.
void own_flag(volatile __global uint *place, uint hazard) {
  if ((place[0] & hazard) == 0 && atomic_or(place, hazard) == 0) {
    place[1] = (uint)get_global_id(0);
    place[2] = (uint)get_global_id(1);
    place[3] = (uint)get_global_id(2);
  }
}

// A function's table holds calls that differ. Its first word says whether one found no room. Each slot has a hash, the
// operation, and the words of the arguments and the result.
void own_record(volatile __global uint *table, uint slots, uint operation, const uint *words, uint count) {
  uint hash = 2166136261u;
  for (uint at = 0; at < count; at++) {
    hash = (hash ^ words[at]) * 2654435761u;
    hash ^= hash >> 15;
  }
  hash |= 1;
  for (uint step = 0; step < 6; step++) {
    volatile __global uint *slot = table + 1 + (hash / 2 + step) % slots * (count + 2);
    uint found = slot[0] != 0 ? slot[0] : atomic_cmpxchg(slot, 0, hash);
    if (found == 0) {
      slot[1] = operation;
      for (uint at = 0; at < count; at++) slot[2 + at] = words[at];
    }
    if (found == 0 || found == hash) return;
  }
  table[0] = 1;
}
