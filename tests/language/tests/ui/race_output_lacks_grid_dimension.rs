use tile_core::prelude::*;

#[tile_kernel]
fn kernel<Row: Grid, Col: Grid>(x: In<f32, (Row, Col)>, out: Out<f32, (Row,)>) {
    out.store(x.load().sum::<Col>());
}

fn main() -> tile_core::Result<()> {
    let device = Device::cpu();
    let x = Tensor::<f32>::zeros(&device, [2, 3])?;
    let mut y = Tensor::<f32>::zeros(&device, [2])?;
    kernel::launch(&device, &x, &mut y)
}
