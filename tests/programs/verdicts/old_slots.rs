// Each container gets 100 pages and keeps 30; the others are forgotten. With an argument, nothing is lost,
// but the program waits while it takes pages out of containers or collects them.
use std::collections::{HashMap, VecDeque};
use std::mem::forget;
use std::sync::Mutex;

type Page = Box<[u64; 125]>;

struct Shelves {
    row: Vec<Page>,
    ring: VecDeque<Page>,
    table: HashMap<usize, Page>,
    racks: [Vec<Vec<Page>>; 2],
}

static SHELVES: Mutex<Option<Box<Shelves>>> = Mutex::new(None);

fn page() -> Page {
    Box::new([7; 125])
}

fn stock() -> Box<Shelves> {
    Box::new(Shelves {
        row: (0..100).map(|_| page()).collect(),
        ring: (0..100).map(|_| page()).collect(),
        table: (0..100).map(|key| (key, page())).collect(),
        racks: Default::default(),
    })
}

#[inline(never)]
fn wait() {
    println!("ready");
    while std::io::stdin().read_line(&mut String::new()).unwrap() > 0 {}
}

fn lose(shelves: &mut Shelves) {
    for key in 30..100 {
        forget(shelves.row.pop());
        forget(shelves.ring.pop_front());
        forget(shelves.table.remove(&key));
    }
}

// The first rack keeps an old copy of a row that is full by now.
fn refill(shelves: &mut Shelves) {
    let [first, second] = &mut shelves.racks;
    first.push(Vec::with_capacity(4));
    first[0].push(page());
    second.extend(first.pop());
    second[0].extend((0..3).map(|_| page()));
}

#[inline(never)]
fn wait_while_moving(shelves: &mut Shelves) {
    let (mut row, mut ring) = (shelves.row.drain(..), shelves.ring.drain(..));
    drop((row.next(), ring.next()));
    let mut moved = Vec::with_capacity(200);
    moved.extend((0..100).map(|count| {
        if count == 50 {
            wait();
        }
        page()
    }));
    assert_eq!(
        row.chain(ring)
            .chain(moved)
            .map(|page| page[0])
            .sum::<u64>(),
        7 * 298
    );
}

fn main() {
    let is_moving = std::env::args().count() > 1;
    std::thread::spawn(move || {
        let mut shelves = stock();
        if is_moving {
            refill(&mut shelves);
        } else {
            lose(&mut shelves);
        }
        *SHELVES.lock().unwrap() = Some(shelves);
    })
    .join()
    .unwrap();
    if is_moving {
        wait_while_moving(SHELVES.lock().unwrap().as_mut().unwrap());
    } else {
        wait();
    }
    println!("ok");
}
