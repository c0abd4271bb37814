// Runs in the DevTools page: loads a snapshot in the Memory panel, and reads its tables.
async function readDevTools(snapshot, selection) {
    // The page has no event for "drawn". The caller's deadline ends a wait that cannot succeed.
    const until = async (find) => {
        while (!find()) await new Promise(requestAnimationFrame);
        return find();
    };
    const UI = await import('./ui/legacy/legacy.js');
    await until(() => document.querySelector('.root-view'));
    await UI.ViewManager.ViewManager.instance().showView('heap-profiler');
    const Profiler = await import('./panels/profiler/profiler.js');
    const panel = Profiler.HeapProfilerPanel.HeapProfilerPanel.instance();
    await panel.loadFromFile(new File([snapshot], 'sample.heapsnapshot'));
    const view = panel.showProfile(panel.profileTypes.flatMap((type) => type.getProfiles())[0]);

    const cell = (row) => row.element().querySelector('.object-column');
    const classes = () => view.constructorsDataGrid.topLevelNodes();
    await until(() => classes().length);
    const shown = {classes: {}, retainers: []};
    for (const row of classes()) {
        shown.classes[row.name] = {text: cell(row).textContent, retained: row.retainedSize};
    }

    const group = classes().find((row) => row.name === selection);
    group.expand();
    const object = await until(() => group.dataGrid.allChildren(group)[0]);
    const expanded = view.retainmentDataGrid.once('ExpandRetainersComplete');
    object.select();
    await expanded;
    for (let row = view.retainmentDataGrid.rootNode().children[0]; row; row = row.children[0]) {
        // The page spaces the words by style alone, and ends with the object's id.
        shown.retainers.push(cell(row).textContent.replace(']in', '] in ').replace(/@\d+$/, ''));
    }
    return shown;
}
