//! The forms of the operators that make their own output.

use tile_core::{Device, Layout, Tensor};
use tile_kernels::*;

#[test]
fn a_result_keeps_the_layout_and_has_the_same_values_in_both() {
    let (cpu, shape) = (Device::cpu(), [2, 3, 4, 6]);
    let values: Vec<_> = (0..144).map(|index| (index * 37 % 101) as f32).collect();
    let results = [Layout::ChannelsFirst, Layout::ChannelsLast].map(|layout| {
        let x = &Tensor::from_slice_in(&cpu, shape, layout, &values).unwrap();
        let (located, indices) = max_pool2d_with_indices(x, 2).unwrap();
        assert_eq!(indices.layout(), layout);
        let results = [
            Ok(located),
            avg_pool2d(x, 2),
            min_pool2d(x, [2, 3]),
            adaptive_max_pool2d(x, [3, 4]),
            onnx::lp_pool(x, onnx::LpPool::new([2, 2]).p(1)),
            global_max_pool(x),
            sum(x, Axes::new([0, 2]).keepdims(true)),
        ];
        results.map(Result::unwrap).map(|result| {
            assert_eq!(result.layout(), layout, "{result:?}");
            (result.shape(), result.to_vec().unwrap())
        })
    });
    assert_eq!(results[0], results[1]);
}

#[test]
fn a_scalar_takes_axis_0_or_minus_1() {
    let x = Tensor::from_slice(&Device::cpu(), [], &[7.0_f32]).unwrap();
    for axis in [0, -1] {
        let y = mean(&x, Axes::from(axis).keepdims(true)).unwrap();
        assert_eq!((y.shape().len(), y.to_vec().unwrap()), (0, vec![7.0]));
        assert_eq!(softmax(&x, axis).unwrap().to_vec().unwrap(), [1.0]);
    }
}

#[test]
fn every_instance_has_a_name_of_its_own_that_parses_back() {
    let instances: Vec<_> = kernels().iter().flat_map(|kernel| kernel.instances()).collect();
    let names: std::collections::HashSet<_> = instances.iter().map(ToString::to_string).collect();
    assert!(names.len() > kernels().len());
    assert_eq!(names.len(), instances.len());
    for instance in instances {
        assert_eq!(instance.to_string().parse(), Ok(instance));
    }
}
