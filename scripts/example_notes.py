"""The notes that each example carries, by block. Each fits two lines of the window."""

NOTES = {
    "spikes": {
        "Input": "Where is the spike: at the start, in the middle or at the end? Drag the samples, "
        "or press Page Down for the next signal. The button on the right leads through the notes.",
        "Conv": "A convolution slides a few weights, its kernel, along the signal, and answers "
        "where the signal looks like them. Click a cell to see its sum, then press Space.",
        "ReLU": "Negative answers become zero. Without such a bend, two convolutions in a row "
        "could do no more than one. Press Ctrl+B to bypass it.",
        "MaxPool 2": "Five values make two pairs, and the fifth is dropped. Only that one sees the "
        "violet samples, so a spike at the very end vanishes here. Ceil mode keeps it; Dense must "
        "then be trained again.",
        "Dense": "With the same kernels used at every position, this network needs 57 parameters. "
        "An MLP needs 643, as the Parameters tab shows. Lengthen the input and compare again.",
    },
    "stacking": {
        "Input": "Small kernels can see far when they are stacked. Point at a cell of each block "
        "in turn: the samples that light up are its receptive field.",
        "Conv": "This kernel finds peaks, and sees 3 samples. It makes 14 values of 16: set its "
        "padding to same to keep all 16, or its stride to 2 to get half as many.",
        "MaxPool": "Each cell now sees 4 samples, and neighbours lie 2 samples apart. "
        "So whatever follows takes steps twice as long.",
        "Conv 2": "Again only 3 weights, yet each cell sees 8 samples. Set the dilation to 2: "
        "the field grows to 12, with no more parameters.",
    },
    "pooling": {
        "Input": "Both pools read this signal, and halve it. Neither has anything to learn. "
        "Tick Shared colour scale, pull one sample far up, and see which of them shows it more.",
        "MaxPool": "The larger value of each pair wins, so a peak may move within its pair "
        "unnoticed. Set the size to 3: three windows take nine samples, and the tenth is left out.",
        "AveragePool": "Both values of a pair count, so peaks shrink and noise evens out. "
        "Add noise in the Input tab and compare the two pools.",
    },
    "tiny-digits": {
        "Input": "One convolution is enough to read most digits. Press Clear and draw a large 7.",
        "Conv": "Each of the 8 kernels makes one map. In the Weights tab, choose a Sobel preset "
        "for one of them: its map then shows the edges of one direction.",
        "MaxPool": "Pooling forgives a small move, but not a large one. "
        "Shift the digit in the Input tab until the answer changes.",
        "Flatten": "Dense needs a weight for each of these 1,352 values and each class. Drag "
        "GlobalAveragePool in before Flatten: 13,530 parameters become 90, but places are lost.",
        "Dense": "Training made these weights. In the Training tab, tick reset and press Step a "
        "few times: the answer begins as a guess, and the maps change with each batch.",
    },
    "lenet": {
        "Input": "Press Clear and draw a digit: every map follows the pen. Point at any cell to "
        "see what feeds it, or drag in a block from the left. The button here leads to more notes.",
        "Conv": "Six kernels of 5×5 slide over the image, each looking for its own kind of edge. "
        "A padding of 2 keeps the size at 28×28. Click a cell to see its sum.",
        "MaxPool": "Keeping the largest of each 2×2 patch halves the maps. "
        "Try AveragePool in its place: thin strokes grow fainter.",
        "Conv 2": "These kernels combine edges into corners and curves, and each cell sees 14×14 "
        "pixels. Click a map, then open the Why tab for the digits that excite it most.",
        "Dense": "Most of the parameters are here, though most of the work is in the convolutions. "
        "In the Training tab, Against an MLP shows how a network without them copes with a shift.",
        "Softmax": "Scores become shares that add up to 1. Press Train with reset ticked to watch "
        "random kernels turn into edge finders. Undo brings these weights back.",
    },
    "classic": {
        "Input": "Two convolutions before the first pool, then two dense layers: a common first "
        "network. Draw a digit, then follow the notes.",
        "Conv": "Without padding, a 3×3 kernel costs one pixel on each side: 28 becomes 26. "
        "Try padding same, or stride 2, and watch the size formula. Dense then needs new training.",
        "Conv 2": "Two stacked 3×3 kernels see 5×5 pixels, with a bend in between. "
        "Point at a cell to see both patches.",
        "Dropout": "Here it changes nothing. During training it zeroes a quarter of its values "
        "at random, so that no later unit can rely on one of them. Train with rate 0 and compare.",
    },
    "tiny-resnet": {
        "Input": "The arcs let a signal go round two convolutions. "
        "Drag the dot on any block onto a later one to wire your own.",
        "Conv": "A stride of 2 halves the maps, so this network needs no MaxPool.",
        "BatchNorm": "In training it scales each channel by the batch's own mean and deviation. "
        "Afterwards it uses the averages that it stored.",
        "Add": "The two convolutions learn only a correction to what the arc carries. "
        "Tick Gradients above: the gradient goes back along both ways.",
        "GlobalAveragePool": "One number for each map, whatever its size. Enlarge the input: "
        "the parameters stay the same, where Flatten and Dense would need more. (It learned no "
        "digits that large.)",
    },
    "fcn": {
        "Input": "A published classifier of time series, not yet trained. "
        "Open a data set in the Data tab, press Fit the network, then Train.",
        "Conv": "With padding same and no pooling, every map is as long as the signal. "
        "The even kernel gets its extra zero at the end.",
        "GlobalAveragePool": "Averaging over time makes the answer depend on which patterns occur, "
        "not when. After training, Grad-CAM in the Why tab shows where they were.",
    },
}
