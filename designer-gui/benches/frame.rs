//! The CPU time of a frame: laying out the window and tessellating it, without the graphics driver.
//!
//!     cargo bench -p tram-designer-gui -- MACHINE.adf [SOURCE.c…]

use std::path::PathBuf;
use std::time::Duration;

use egui::{Context, Event, Key, Modifiers, MouseWheelUnit, RawInput, Rect, pos2, vec2};
use tram_designer_gui::{Designer, Start};

const FRAMES: usize = 200;

/// The time that this thread has run. Linux counts it in nanoseconds, up to the last switch of tasks.
fn cpu_time() -> Duration {
    std::thread::sleep(Duration::from_micros(1));
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").expect("Linux reports CPU time");
    Duration::from_nanos(statistics.split(' ').next().and_then(|field| field.parse().ok()).expect("it is a number"))
}

fn frame(context: &Context, designer: &mut Designer, events: Vec<Event>) -> Duration {
    let screen_rect = Some(Rect::from_min_size(pos2(0.0, 0.0), vec2(1920.0, 1080.0)));
    let start = cpu_time();
    let mut output = context.run_ui(RawInput { screen_rect, events, ..RawInput::default() }, |ui| designer.ui(ui));
    output.textures_delta.clear();
    std::hint::black_box(context.tessellate(output.shapes, output.pixels_per_point));
    cpu_time() - start
}

fn main() {
    let mut paths = std::env::args_os().skip(1).filter(|argument| argument != "--bench").map(PathBuf::from);
    let mut start = Start::default();
    (start.file, start.template) = (paths.next(), tram_adf::shipped("wide"));
    start.sources.files = paths.collect();
    let mut designer = Designer::new(start).unwrap_or_else(|problems| panic!("{problems}"));
    let context = Context::default();
    let mut measure = |name: &str, events: &dyn Fn(usize) -> Vec<Event>| {
        for _ in 0..3 {
            frame(&context, &mut designer, Vec::new());
            while designer.is_busy() {
                std::thread::sleep(Duration::from_millis(50));
                frame(&context, &mut designer, Vec::new());
            }
        }
        let mut times: Vec<_> = (0..FRAMES).map(|index| frame(&context, &mut designer, events(index))).collect();
        times.sort();
        println!("{name:12} median {:>9.2?}   worst {:>9.2?}", times[FRAMES / 2], times[FRAMES - 1]);
    };
    let point = |index: usize| Event::PointerMoved(pos2(500.0 + 4.0 * index as f32, 500.0));
    let swing = |index: usize| if (index / 50).is_multiple_of(2) { 1.0_f32 } else { -1.0 };
    let modifiers = Modifiers::COMMAND;
    measure("pointing", &|index| vec![point(index)]);
    measure("zooming", &|index| vec![point(index), Event::Zoom(1.04_f32.powf(swing(index)))]);
    measure("panning", &|index| {
        let (delta, phase) = (vec2(-40.0 * swing(index), 0.0), egui::TouchPhase::Move);
        let scroll = Event::MouseWheel {
            unit: MouseWheelUnit::Point,
            delta,
            phase,
            source: egui::MouseWheelSource::Trackpad,
            modifiers: Modifiers::NONE,
        };
        vec![point(0), Event::Zoom(if index == 0 { 4.0 } else { 1.0 }), scroll]
    });
    for (name, key) in [("operations", Key::Num2), ("run", Key::Num3)] {
        measure(name, &|index| {
            vec![point(index), Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers }]
        });
    }
}
