#include "support/miscompilations.hpp"

namespace cldoctor::testing {

const std::vector<Miscompilation>& miscompilations() {
    static const std::vector<Miscompilation> table{
        {"builtin.sample", "clz", "miscompiles clz(x) min(clz(x), (__typeof__(x))31)"},
        {"builtin.integer", "rhadd", "miscompiles rhadd(x,y) hadd(x, y)"},
        {"builtin.conversion", "convert_short_sat_rtp",
         "miscompiles convert_short_sat_rtp(x) convert_short_sat_rte(x)"},
        {"builtin.relational", "islessequal", "miscompiles islessequal(x,y) (!isgreater(x, y))"},
        {"builtin.common", "step", "miscompiles step(edge,x) (1 - step((x) * 0 + (x), (x) * 0 + (edge)))"},
        {"builtin.geometric", "cross", "miscompiles cross(x,y) cross(y, x)"},
        {"builtin.maths", "log2", "miscompiles log2(x) (log2(x) * 1.000001f)"},
        {"builtin.work-item", "get_num_groups",
         "miscompiles get_num_groups(axis) get_num_groups((axis) == 2 ? 1 : (axis))"},
        {"builtin.vectors", "shuffle2", "miscompiles shuffle2(x,y,mask) shuffle2(y, x, mask)"},
        {"builtin.half-storage", "vstore_half_rtn", "miscompiles vstore_half_rtn(x,at,to) vstore_half_rtz(x, at, to)"},
        {"builtin.atomics", "atomic_xor", "miscompiles atomic_xor(cell,x) atomic_or(cell, x)"},
        {"builtin.async-copy", "async_work_group_strided_copy",
         "miscompiles async_work_group_strided_copy(to,from,count,stride,event) async_work_group_copy(to, from, count, "
         "event)"},
        {"builtin.image-reads", "CLK_ADDRESS_MIRRORED_REPEAT",
         "rewrites CLK_ADDRESS_MIRRORED_REPEAT => CLK_ADDRESS_REPEAT"},
        {"builtin.work-group", "work_group_scan_exclusive_max",
         "miscompiles work_group_scan_exclusive_max(x) work_group_scan_inclusive_max(x)"},
        {"builtin.sub-group", "sub_group_reduce_min",
         "miscompiles sub_group_reduce_min(x) sub_group_scan_inclusive_min(x)"},
        {"compiler.arithmetic", "x | y", "rewrites = x | y; => = x ^ y;"},
        {"compiler.operators", "x >> y", "rewrites = x >> y; => = x >> (y & y >> 1);"},
        {"compiler.barrier-exchange", "across a barrier", "rewrites tile[me] = next; => tile[me] = x;"},
        {"compiler.barrier-branch", "barriers among branches", "rewrites if (get_group_id(0) < in[0]) => if (1)"},
        {"compiler.barrier-nested-loops", "nested loops", "rewrites i < mixed % 4 => i < 2"},
        {"compiler.barrier-loop", "a reduction", "rewrites step > 0; => step > 1;"},
        {"compiler.barrier-return", "a return of some work-items", "rewrites if (x % 2 == 0) return; => ;"},
        {"compiler.local-memory", "local arguments", "rewrites local ushort halves => local uchar halves"},
        {"compiler.long-loop", "a loop of 70,000 turns", "rewrites step < 70000 => step < 65534"},
        {"compiler.loops", "a counter that wraps", "rewrites uchar i = 250 => uchar i = 0"},
        {"compiler.goto", "goto out of nested loops", "rewrites + j; goto done; => + j; break;"},
        {"compiler.switch", "a switch that falls through", "rewrites case 0: sum += 1; => case 0: sum += 1; break;"},
        {"compiler.calls", "not inlined", "rewrites , char b, => , uchar b,"},
        {"compiler.structs", "a packed struct",
         "rewrites struct __attribute__((packed)) => struct __attribute__((aligned(1)))"},
        {"compiler.unions", "a union of bytes", "rewrites union { uint word; uchar => struct { uint word; uchar"},
        {"compiler.address-spaces", "pointers that may alias", "rewrites = *one * 10 => = 1 * 10"},
        {"compiler.multiply-add", "fma on double", "rewrites fma(-twiddle => fma(twiddle"},
        {"compiler.default-language", "an array parameter", "builds refuse uint relay("},
        {"compiler.quoted-include", "a quoted folder", "builds refuse -I\""},
        {"compiler.options", "-cl-mad-enable", "builds abort -cl-mad-enable"},
    };
    return table;
}

} // namespace cldoctor::testing
