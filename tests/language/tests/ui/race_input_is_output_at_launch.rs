use tile_core::prelude::*;

#[tile_kernel]
fn kernel<N: Grid>(x: In<f32, (N,)>, out: Out<f32, (N,)>) {
    out.store(x.around([1]).sum());
}

fn main() -> tile_core::Result<()> {
    let device = Device::cpu();
    let mut x = Tensor::<f32>::zeros(&device, [8])?;
    kernel::launch(&device, &x, &mut x)
}
