//! PNG and JPEG.

use crate::{COPY, Folder};
use image::{DynamicImage, GrayImage, ImageBuffer, Luma, Rgb, RgbImage, Rgba, RgbaImage};

#[test]
fn pictures_are_pooled_channel_by_channel() {
    let folder = Folder::new();
    RgbaImage::from_fn(4, 2, |x, y| Rgba([10 * x as u8, 100 * y as u8, 7, 255])).save(folder.path("x.png")).unwrap();
    folder.succeeds("run avg_pool --kernel 2 -i x.png -o y.png --device cpu");
    let pooled = image::open(folder.path("y.png")).unwrap().into_rgba8();
    assert_eq!((pooled.dimensions(), pooled.into_raw()), ((2, 1), vec![5, 50, 7, 255, 25, 50, 7, 255]));

    RgbImage::from_pixel(32, 16, Rgb([200, 90, 30])).save(folder.path("x.jpg")).unwrap();
    folder.succeeds("run max_pool --kernel 2 -i x.jpg -o y.jpeg --device cpu");
    let pooled = image::open(folder.path("y.jpeg")).unwrap().into_rgb8();
    assert_eq!(pooled.dimensions(), (16, 8));
    assert!(pooled[(3, 3)].0.iter().zip([200, 90, 30]).all(|(found, given)| found.abs_diff(given) < 5));

    ImageBuffer::from_pixel(1, 1, Luma([257_u16 * 40])).save(folder.path("deep.png")).unwrap();
    folder.succeeds(&format!("{COPY} -i deep.png -o y.png"));
    assert_eq!(image::open(folder.path("y.png")).unwrap().into_luma8(), GrayImage::from_pixel(1, 1, Luma([40])));
}

#[test]
fn sixteen_bits_are_kept_on_request_and_never_lost_in_silence() {
    let folder = Folder::new();
    let every_level = ImageBuffer::from_fn(256, 256, |x, y| Luma([(256 * y + x) as u16]));
    let colored = ImageBuffer::from_fn(3, 2, |x, y| Rgba([x as u16, 1000 + y as u16, 40_001, u16::MAX]));
    for picture in [DynamicImage::from(every_level), colored.into()] {
        picture.save(folder.path("x.png")).unwrap();
        assert_eq!(folder.succeeds(&format!("{COPY} -i x.png -o y.png --depth 16")).stderr, "");
        assert_eq!(image::open(folder.path("y.png")).unwrap(), picture);
    }
    for (flags, is_noted) in [
        ("-o y.png", true),
        ("-o y.jpg", true),
        ("-o y.png --depth 16 --dtype f16", true),
        ("-o y.png --depth 8", false),
        ("-o y.npy", false),
    ] {
        let notices = folder.succeeds(&format!("{COPY} -i x.png {flags}")).stderr;
        assert_eq!(notices.contains("x.png has 16 bits a sample"), is_noted, "{flags}: {notices}");
    }
    folder.fails(&format!("{COPY} -i x.png -o y.jpg --depth 16"), "--depth 16 needs a .png");
    folder.fails(&format!("{COPY} -i x.png -o y.npy --depth 16"), "--depth is for pictures");
}

#[test]
fn clipping_gets_a_notice() {
    let folder = Folder::new();
    folder.write_tensors("x.safetensors", &[("x", &[1, 3], &[255.4, 300.0, -7.0])]);
    let notices = folder.succeeds(&format!("{COPY} -i x.safetensors -o y.png")).stderr;
    assert!(notices.contains("so 300 and any like it are clipped"), "{notices}");
    assert_eq!(image::open(folder.path("y.png")).unwrap().as_bytes(), [255, 255, 0]);
}

#[test]
fn a_jpeg_is_read_as_cameras_save_it_but_only_whole() {
    let folder = Folder::new();
    folder.succeeds(&format!("{COPY} --shape 1,1,8,8 -o thumbnail.jpg"));
    let thumbnail = folder.read("thumbnail.jpg");
    let comment = [&[0xff, 0xfe][..], &(thumbnail.len() as u16 + 2).to_be_bytes(), &thumbnail].concat();
    for channels in [1, 3] {
        folder.succeeds(&format!("{COPY} --shape 1,{channels},40,40 -o plain.jpg"));
        let (plain, expected) = (folder.read("plain.jpg"), image::open(folder.path("plain.jpg")).unwrap());
        // A thumbnail has an end marker of its own. Stray bytes follow it, and the picture.
        let whole = [&plain[..2], &comment, b"stray", &plain[2..]].concat();
        folder.write("X.JFIF", [&whole[..], b"trailer"].concat());
        folder.succeeds(&format!("{COPY} -i X.JFIF -o y.png"));
        assert_eq!(image::open(folder.path("y.png")).unwrap(), expected);

        for (missing, end) in [(8, &[][..]), (200, &[]), (200, &[0xff, 0xd9])] {
            folder.write("X.JFIF", [&whole[..whole.len() - missing], end].concat());
            folder.fails(&format!("{COPY} -i X.JFIF"), "cannot read X.JFIF: it is cut off");
        }
    }
}
