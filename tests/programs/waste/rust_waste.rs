// Each line of input names an owner, and makes the change that `mi waste` advises for it.
use std::collections::{HashMap, HashSet};
use std::io::BufRead;
use std::rc::{Rc, Weak};

struct Request([u64; 200]);

#[derive(Default)]
struct Server {
    pending: HashMap<u64, u64>,
    emptied: HashSet<u32>,
    busy: HashMap<u64, u64>,
    backlog: Vec<u64>,
    watchers: Vec<Weak<Request>>,
}

static mut SERVER: Option<Box<Server>> = None;

#[inline(never)]
fn fill(server: &mut Server) {
    server.pending.extend((0..20000).map(|key| (key, key)));
    server.pending.retain(|key, _| *key < 100);
    server.emptied.extend(0..5000);
    server.emptied.clear();
    server.busy.extend((0..900).map(|key| (key, key)));
    server.backlog.extend(0..10000);
    server.backlog.truncate(10);
    for number in 0..100 {
        let request = Rc::new(Request([number; 200]));
        assert_eq!(request.0[0], number);
        server.watchers.push(Rc::downgrade(&request));
    }
}

fn main() {
    // SAFETY: there is one thread, and this is the only use of the variable.
    let server = unsafe { (*std::ptr::addr_of_mut!(SERVER)).insert(Box::default()) };
    fill(server);
    println!("ready");
    for line in std::io::stdin().lock().lines() {
        match line.unwrap().rsplit('.').next().unwrap() {
            "pending" => server.pending.shrink_to_fit(),
            "emptied" => server.emptied.shrink_to_fit(),
            "backlog" => server.backlog.shrink_to_fit(),
            _ => server.watchers.retain(|each| each.strong_count() > 0),
        }
        println!("changed");
    }
    println!("ok");
}
