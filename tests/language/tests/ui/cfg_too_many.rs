use tile_core::prelude::*;

macro_rules! conditions {
    ($($first:literal)*; $seconds:tt) => { conditions!(@ $($first $seconds)*); };
    (@ $($first:literal [$($second:literal)*])*) => {
        #[tile_kernel]
        fn kernel<N: Grid>(x: InOut<i32, (N,)>) {
            $($(#[cfg(all(target_os = $first, target_os = $second))] {})*)*
            #[cfg(miri)]
            return;
            x.store(x.load());
        }
    };
}

conditions!("aix" "ios" "hurd" "none" "uefi" "vita" "wasi" "zkvm"; ["aix" "ios" "hurd" "none" "uefi" "vita" "wasi" "zkvm"]);

fn main() {}
