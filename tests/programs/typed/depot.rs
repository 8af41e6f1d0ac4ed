// Rust's statics, boxes, vectors, counted pointers and maps.
use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::sync::{Arc, Mutex};

pub struct Label {
    pub digits: [u64; 5],
}

pub struct Parcel {
    pub label: Box<Label>,
    pub sender: String,
}

pub struct Van {
    pub load: Vec<u32>,
}

pub struct Route {
    pub stops: [u64; 11],
}

pub struct Depot {
    pub parcels: Vec<Parcel>,
    pub vans: HashMap<u64, Arc<Van>>,
    pub routes: BTreeMap<u32, Box<Route>>,
}

static DEPOT: Mutex<Option<Depot>> = Mutex::new(None);

fn main() {
    let mut depot = Depot {
        parcels: Vec::new(),
        vans: HashMap::new(),
        routes: BTreeMap::new(),
    };
    for i in 0..300 {
        let label = Box::new(Label { digits: [i; 5] });
        let sender = format!("sender {}", i);
        depot.parcels.push(Parcel { label, sender });
        depot.vans.insert(i, Arc::new(Van { load: vec![1; 50] }));
        depot
            .routes
            .insert(i as u32, Box::new(Route { stops: [i; 11] }));
    }
    *DEPOT.lock().unwrap() = Some(depot);
    println!("ready");
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    println!("ok");
}
