// Folds neighbouring windows, the first of which starts at `lead`. The windows of a group share a
// core, and each adds what lies before and after it. Nothing is subtracted, so a NaN stays local.
fn slide_#(inputs: array<$Total, #_INPUTS>, lead: i32) -> array<$Total, #_OUTPUTS> {
    var values = inputs;
    var totals = array<$Total, #_OUTPUTS>();
    for (var first = 0; first < #_OUTPUTS; first += #_GROUP) {
        let start = lead + first * #_STRIDE;
        let members = min(#_GROUP, #_OUTPUTS - first);
        var before = values[start + #_SIZE - 1];
        totals[first + members - 1] = before;
        for (var back = 2; back <= #_SIZE; back++) {
            let tap = #_SIZE - back;
            before = $combine(before, values[start + tap]);
            if tap % #_STRIDE == 0 && tap / #_STRIDE < members {
                totals[first + tap / #_STRIDE] = before;
            }
        }
        var after = $identity();
        for (var member = 1; member < #_GROUP; member++) {
            if member < members {
                for (var tap = 0; tap < #_STRIDE; tap++) {
                    after = $combine(after, values[start + #_SIZE + (member - 1) * #_STRIDE + tap]);
                }
                totals[first + member] = $combine(totals[first + member], after);
            }
        }
    }
    return totals;
}
