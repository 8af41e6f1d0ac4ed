// Rust's owners, beside an index of raw pointers. Each line of input names a static to drop.
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, LinkedList, VecDeque};
use std::io::BufRead;
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::mpsc::{channel, sync_channel, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex};

const COUNT: usize = 200;

pub struct Good {
    pub label: String,
    pub digits: [u64; 4],
}

pub trait Shape: Send + Sync {
    fn corners(&self) -> usize;
}

pub struct Circle {
    pub good: Box<Good>,
}

pub struct Polygon {
    pub points: Vec<u32>,
    pub good: Box<Good>,
}

impl Shape for Circle {
    fn corners(&self) -> usize {
        0
    }
}

impl Shape for Polygon {
    fn corners(&self) -> usize {
        self.points.len()
    }
}

pub enum Value {
    Nothing,
    Number(u64),
    Name(Arc<str>),
    Text(String),
    List(Vec<Value>),
    Boxed(Box<Good>),
    Counted(Arc<Good>),
    Table(BTreeMap<String, Value>),
    Pair { left: Box<Value>, right: Box<Value> },
}

pub struct Link {
    pub good: Box<Good>,
    pub next: Option<Box<Link>>,
}

pub struct Ring {
    pub next: RefCell<Option<Rc<Ring>>>,
    pub previous: RefCell<Weak<Ring>>,
    pub load: Vec<u16>,
}

// As in a hand-made aligned allocation, the word before its address has the block's start.
pub struct Chunk(*mut *mut [u64; 100]);
unsafe impl Send for Chunk {}

impl Drop for Chunk {
    #[inline(never)]
    fn drop(&mut self) {
        // Volatile, or the optimiser would pass the field in place of `self`.
        drop(unsafe { Box::from_raw(*std::ptr::read_volatile(&self.0).sub(1)) });
    }
}

// Only a function that it points at frees its bytes.
pub struct Buffer {
    bytes: *mut [u8; 300],
    free: fn(*mut [u8; 300]),
}
unsafe impl Send for Buffer {}

impl Drop for Buffer {
    fn drop(&mut self) {
        (self.free)(self.bytes);
    }
}

pub struct Address(pub *const Good);
unsafe impl Send for Address {}

type Owner<T> = Mutex<Option<T>>;
type Callback = Box<dyn Fn() -> usize + Send>;
type Channel<S> = (S, Receiver<Box<Good>>);

static INDEX: Mutex<Vec<Address>> = Mutex::new(Vec::new());
static SHAPES: Owner<Vec<Box<dyn Shape>>> = Mutex::new(None);
static SHARED_SHAPES: Owner<Vec<Arc<dyn Shape>>> = Mutex::new(None);
static CALLBACKS: Owner<Vec<Callback>> = Mutex::new(None);
static NAMES: Owner<Vec<Arc<str>>> = Mutex::new(None);
static SLICES: Owner<Vec<Arc<[Box<Good>]>>> = Mutex::new(None);
static VALUES: Owner<Vec<Value>> = Mutex::new(None);
static CHAIN: Owner<Box<Link>> = Mutex::new(None);
static LIST: Owner<LinkedList<Box<Good>>> = Mutex::new(None);
static QUEUE: Owner<VecDeque<Box<Good>>> = Mutex::new(None);
static TABLE: Owner<HashMap<usize, Box<Good>>> = Mutex::new(None);
static SET: Owner<BTreeSet<String>> = Mutex::new(None);
static HEAP: Owner<BinaryHeap<String>> = Mutex::new(None);
static CHANNEL: Owner<Channel<Sender<Box<Good>>>> = Mutex::new(None);
static BOUNDED: Owner<Channel<SyncSender<Box<Good>>>> = Mutex::new(None);
static CHUNK: Owner<Chunk> = Mutex::new(None);
static BUFFERS: Owner<Vec<Buffer>> = Mutex::new(None);
static VIEWS: Mutex<Vec<&[u8]>> = Mutex::new(Vec::new());
static CURSOR: AtomicPtr<u8> = AtomicPtr::new(std::ptr::null_mut());

fn chunk() -> Chunk {
    let start = Box::into_raw(Box::new([0u64; 100]));
    CURSOR.store(start.cast(), Ordering::SeqCst);
    unsafe {
        let header = start.cast::<*mut [u64; 100]>().add(3);
        header.write(start);
        Chunk(header.add(1))
    }
}

fn buffer(_: usize) -> Buffer {
    let bytes = Box::into_raw(Box::new([1u8; 300]));
    VIEWS.lock().unwrap().push(unsafe { &*bytes });
    Buffer {
        bytes,
        free: |bytes| drop(unsafe { Box::from_raw(bytes) }),
    }
}

fn plain_good() -> Good {
    Good {
        label: "g".repeat(100),
        digits: [1; 4],
    }
}

#[inline(never)]
fn good() -> Box<Good> {
    let good = Box::new(plain_good());
    INDEX.lock().unwrap().push(Address(&*good));
    good
}

fn polygon() -> Polygon {
    Polygon {
        points: vec![1; 30],
        good: good(),
    }
}

fn shape(i: usize) -> Box<dyn Shape> {
    match i % 2 {
        0 => Box::new(Circle { good: good() }),
        _ => Box::new(polygon()),
    }
}

fn callback(i: usize) -> Callback {
    let captured = good();
    Box::new(move || captured.label.len() + i)
}

fn value(i: usize) -> Value {
    match i % 8 {
        0 if i == 0 => Value::Nothing,
        0 => Value::Number(i as u64),
        1 => Value::Name("n".repeat(16).into()),
        2 => Value::Text("t".repeat(32 + i)),
        3 => Value::List(vec![value(2), value(4)]),
        4 => Value::Boxed(good()),
        5 => Value::Counted(Arc::new(plain_good())),
        6 => Value::Table((0..20).map(|key| (key.to_string(), value(4))).collect()),
        _ => Value::Pair {
            left: Box::new(value(2)),
            right: Box::new(value(4)),
        },
    }
}

fn ring() -> Rc<Ring> {
    Rc::new_cyclic(|itself| Ring {
        next: RefCell::new(None),
        previous: RefCell::new(itself.clone()),
        load: vec![1; 500],
    })
}

#[inline(never)]
fn leak_ring() {
    let (first, second) = (ring(), ring());
    *second.previous.borrow_mut() = Rc::downgrade(&first);
    *second.next.borrow_mut() = Some(first.clone());
    *first.next.borrow_mut() = Some(second);
}

fn fill<C: FromIterator<T>, T>(owner: &Owner<C>, make: impl Fn(usize) -> T) {
    *owner.lock().unwrap() = Some((0..COUNT).map(make).collect());
}

#[inline(never)]
fn stock() {
    (0..10).for_each(|_| leak_ring());
    fill(&SHAPES, shape);
    fill(&SHARED_SHAPES, |_| Arc::new(polygon()) as Arc<dyn Shape>);
    fill(&CALLBACKS, callback);
    fill(&NAMES, |i| Arc::from("n".repeat(i + 1)));
    fill(&SLICES, |_| Arc::from(vec![good(), good(), good()]));
    fill(&VALUES, value);
    fill(&LIST, |_| good());
    fill(&QUEUE, |_| good());
    fill(&TABLE, |i| (i, good()));
    fill(&SET, |i| i.to_string());
    fill(&HEAP, |i| i.to_string());
    fill(&BUFFERS, buffer);
    *CHUNK.lock().unwrap() = Some(chunk());
    let (unbounded, bounded) = (channel(), sync_channel(COUNT));
    let mut next = None;
    for _ in 0..COUNT {
        next = Some(Box::new(Link { good: good(), next }));
        unbounded.0.send(good()).unwrap();
        bounded.0.send(good()).unwrap();
    }
    *CHAIN.lock().unwrap() = next;
    *CHANNEL.lock().unwrap() = Some(unbounded);
    *BOUNDED.lock().unwrap() = Some(bounded);
}

// Wipes the static too, since an empty Option keeps the rest of its old bytes.
#[inline(never)]
fn clear<T>(owner: &Owner<T>) {
    let mut value = owner.lock().unwrap();
    drop(value.take());
    let place: *mut Option<T> = &mut *value;
    unsafe {
        place.write_bytes(0, 1);
        place.write_volatile(None);
    }
}

#[inline(never)]
fn forget_pointers() {
    let mut dead = [0u8; 16384];
    unsafe { std::ptr::write_volatile(&mut dead, [0; 16384]) };
}

fn main() {
    let mut input = std::io::stdin().lock();
    let mut line = String::with_capacity(100);
    stock();
    forget_pointers();
    println!("ready");
    while input.read_line(&mut line).unwrap() > 0 {
        match line.trim().trim_start_matches("rust_goods::") {
            "SHAPES" => clear(&SHAPES),
            "SHARED_SHAPES" => clear(&SHARED_SHAPES),
            "CALLBACKS" => clear(&CALLBACKS),
            "NAMES" => clear(&NAMES),
            "SLICES" => clear(&SLICES),
            "VALUES" => clear(&VALUES),
            "CHAIN" => clear(&CHAIN),
            "LIST" => clear(&LIST),
            "QUEUE" => clear(&QUEUE),
            "TABLE" => clear(&TABLE),
            "SET" => clear(&SET),
            "HEAP" => clear(&HEAP),
            "CHANNEL" => clear(&CHANNEL),
            "BOUNDED" => clear(&BOUNDED),
            "CHUNK" => clear(&CHUNK),
            "BUFFERS" => clear(&BUFFERS),
            "CURSOR" => println!("{:?}", CURSOR),
            other => panic!("no static {}", other),
        }
        line.clear();
        forget_pointers();
        println!("destroyed");
    }
    println!("ok");
}
