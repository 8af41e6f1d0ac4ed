// Rust's values, for snapshots with contents.
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io::Read;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::Arc;

pub enum Shape {
    Nothing,
    Circle { radius: f32 },
    Signed(Vec<i64>),
    Unsigned(Vec<u64>),
}

pub struct State {
    pub name: String,
    pub literal: &'static str,
    pub shared: Arc<str>,
    pub pair: (u8, char),
    pub some: Option<u32>,
    pub nothing: Option<String>,
    pub shapes: Vec<Shape>,
    pub ring: VecDeque<i16>,
    pub files: HashMap<String, Vec<u8>>,
    pub pages: BTreeMap<u32, *mut [u8; 555]>,
}

pub static STATE: AtomicPtr<State> = AtomicPtr::new(std::ptr::null_mut());

#[inline(never)]
fn fill() {
    let mut state = Box::new(State {
        name: "Zoë".to_string(),
        literal: "from the file",
        shared: "counted".into(),
        pair: (1, 'x'),
        some: Some(5),
        nothing: None,
        shapes: vec![
            Shape::Nothing,
            Shape::Circle { radius: 1.5 },
            Shape::Signed(vec![-1]),
            Shape::Unsigned(vec![2; 100]),
        ],
        ring: VecDeque::with_capacity(7),
        files: HashMap::new(),
        pages: BTreeMap::new(),
    });
    state.ring.extend([1, 2]);
    state.ring.push_front(-1);
    for number in 0..50 {
        let size = if number == 17 { 1 << 20 } else { 100 };
        state.files.insert(format!("file{number}"), vec![1; size]);
    }
    for number in 0..8 {
        state
            .pages
            .insert(number, Box::into_raw(Box::new([0; 555])));
    }
    // Its pointer stays in the node, after the last entry.
    state.pages.remove(&7);
    STATE.store(Box::into_raw(state), Ordering::SeqCst);
}

fn main() {
    std::thread::spawn(fill).join().unwrap();
    println!("ready");
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    assert!(!STATE.load(Ordering::SeqCst).is_null());
    println!("ok");
}
