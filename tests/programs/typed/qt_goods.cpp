// Qt's containers and smart pointers.
#include <QtCore/QHash>
#include <QtCore/QMap>
#include <QtCore/QSet>
#include <QtCore/QSharedPointer>
#include <QtCore/QStringList>
#include <QtCore/QVector>

#include "goods.h"

using SharedGood = QSharedPointer<Good>;

struct Note {
    QString title;
    QByteArray body;
    QScopedPointer<Good> about;
};

std::vector<Note> g_notes(300);
QVector<SharedGood> g_vector;
QList<Good> g_list;
QStringList g_names;
QMap<QString, Good> g_map;
QHash<QString, SharedGood> g_hash;
QSet<QString> g_set;
QVector<QWeakPointer<Good>> g_watched;
QVector<Good*> g_raw_vector;
QList<Good*> g_raw_list;
// Each of these shares its data with its copy.
QString g_text, g_text_copy;
QMap<int, Good> g_shared_map, g_shared_map_copy;

NOINLINE void stock(int i) {
    g_notes[i].title = QString::number(i + 1);
    g_notes[i].body.fill('b', 100);
    g_notes[i].about.reset(indexed(new Good));
    g_vector.append(SharedGood::create());
    g_watched.append(g_vector.last());
    indexed(g_vector.last().data());
    g_list.append(Good());
    g_names.append(QString::number(i + 1));
    indexed(&g_map[QString::number(i + 1)]);
    g_hash.insert(QString::number(i + 1), SharedGood(indexed(new Good)));
    g_set.insert(QString::number(i + 1));
    indexed(&g_shared_map[i]);
}

// Each list loses 20 goods at its front and 50 at its back, and keeps 30.
template <class List>
NOINLINE void lose_goods(List& list) {
    for (int i = 0; i < 100; i++) list.append(new Good);
    for (int i = 0; i < 50; i++) list.removeLast();
    for (int i = 0; i < 20; i++) list.removeFirst();
}

int main(int count, char** /*words*/) {
    if (count > 1) {
        std::thread([] {
            lose_goods(g_raw_vector);
            lose_goods(g_raw_list);
        }).join();
    }
    for (int i = 0; i < 300; i++) stock(i);
    for (const Good& good : std::as_const(g_list)) indexed(&good);
    g_text_copy = g_text.fill('t', 5000);
    g_shared_map_copy = g_shared_map;
    return destroy_on_request(NAMED(g_notes), NAMED(g_vector), NAMED(g_list), NAMED(g_names), NAMED(g_map),
                              NAMED(g_hash), NAMED(g_set), NAMED(g_watched), NAMED(g_text),
                              NAMED(g_text_copy), NAMED(g_shared_map), NAMED(g_shared_map_copy));
}
