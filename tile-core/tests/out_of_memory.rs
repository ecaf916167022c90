//! Really runs out of memory, by capping the address space of this process. That bounds the CPU and software adapters;
//! filling a real adapter would harm the machine's other programs.

#![cfg(target_os = "linux")]

use rlimit::Resource;
use tile_core::{Device, Error, Result, Tensor};

const BLOCK: usize = 96 << 20;

fn address_space() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmSize:")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() * 1024
}

/// Allocates until that fails, and returns what it got.
fn exhaust(allocate: impl Fn() -> Result<Tensor<u8>>) -> Vec<Tensor<u8>> {
    let mut held = Vec::with_capacity(64);
    loop {
        match allocate() {
            Ok(tensor) if held.len() < 64 => held.push(tensor),
            Ok(_) => panic!("6 GiB fitted under the cap"),
            Err(error) => {
                assert_eq!(error, Error::OutOfMemory);
                return held;
            }
        }
    }
}

#[test]
fn running_out_of_memory_is_an_error_that_leaves_the_device_usable() {
    let uses_host_memory = |device: &&Device| device.adapter().is_none_or(|adapter| adapter.kind() == "software");
    let data = vec![7_u8; BLOCK];
    for device in tile_test_support::devices().iter().filter(uses_host_memory) {
        let before = Tensor::full(device, [3], 5).unwrap();
        assert_eq!(before.to_vec().unwrap(), [5; 3]);

        let (soft, hard) = Resource::AS.get().unwrap();
        Resource::AS.set(address_space() + (700 << 20), hard).unwrap();
        let uploads = exhaust(|| Tensor::from_slice(device, [BLOCK], &data));
        assert_eq!(uploads.last().unwrap().slice(0, BLOCK - 2..).to_vec().unwrap(), [7; 2]);
        let zeros = exhaust(|| Tensor::zeros(device, [BLOCK]));
        assert_eq!(uploads[0].to_vec().map(drop), Err(Error::OutOfMemory));

        // What the pool holds is given up for a tensor of another size.
        drop((uploads, zeros));
        let larger = Tensor::<u8>::zeros(device, [2 * BLOCK + 1]).unwrap();
        assert_eq!(larger.slice(0, BLOCK..BLOCK + 2).to_vec().unwrap(), [0; 2]);
        Resource::AS.set(soft, hard).unwrap();
        assert_eq!(before.cast::<f32>().unwrap().to_vec().unwrap(), [5.0; 3]);
    }
}
